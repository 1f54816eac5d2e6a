import os
import subprocess
import sys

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
