"""Timing one command, on Linux."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(command: list, folder: Path) -> dict[str, float]:
    """The peak is that of the largest process, and is at least the caller's own."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | {"PATH": path}, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    return {"seconds": seconds, "peak GB": usage.ru_maxrss / 1e6}
