import subprocess
import sys


def test_our_error_is_the_last_line_with_torchs_compiler_loaded(workspace):
    program = "import torch._dynamo; from monai_siaug.cli.main import main; raise SystemExit(main(['scan']))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("siaug: There is no params.yaml")
