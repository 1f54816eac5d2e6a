"""Wall time of the commands that do no training. Run it in a workspace where `dvc repro` has finished."""

import subprocess
import tempfile
import time

COMMANDS = [
    "siaug --help",
    "siaug-score --help",
    "siaug init {scratch}/new",
    "dvc repro",
    "siaug scan",
    "siaug ingest",
    "siaug split",
    "siaug evaluate",
    "siaug export",
    "siaug report",
    "siaug registry list",
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for command in COMMANDS:
            began = time.perf_counter()
            subprocess.run(command.format(scratch=scratch).split(), check=True, capture_output=True)
            print(f"{command:<28}{time.perf_counter() - began:6.2f} s", flush=True)
