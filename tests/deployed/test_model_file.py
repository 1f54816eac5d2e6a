import os
import subprocess
import sys

from tests.export.tiny_model import write_tiny_model

PROGRAM = """
import os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])  # a KeyError here stops the import

sys.addaudithook(watch)
import monai_siaug.deployed.model_file
print(os.environ.get("ORT_DISABLE_TELEMETRY"))
"""


def test_telemetry_is_off_while_the_runtime_loads_and_the_environment_is_left_as_it_was():
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert printed.split() == ["1", "None"]


CONFINED = """
import os, pathlib, sys
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from monai_siaug.deployed.model_file import OnnxModel

model = OnnxModel(pathlib.Path(sys.argv[1]))
print(len({core for thread in os.listdir("/proc/self/task") for core in os.sched_getaffinity(int(thread))}))
"""


def test_the_runtime_stays_on_the_cores_that_the_process_was_given(tmp_path):
    model = write_tiny_model(tmp_path / "model.onnx", ["Mass"])
    assert subprocess.check_output([sys.executable, "-c", CONFINED, model], text=True).strip() == "1"
