"""Running release 0.1.0, taken from this repository's history, to make what its users have stored."""

import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

COMMIT = "11c1e0a"
ENVIRONMENT = os.environ | {
    "PATH": f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}",  # noqa: PTH120
    "OMP_NUM_THREADS": "1",
    **{f"GIT_{role}_{field}": "test" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")},
}


def unpack_release(folder):
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the project has no history back to {COMMIT}")
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


def shell(commands, folder, code=ROOT, check=True):
    """Run commands as a user would, with `siaug`, `siaug-score` and `python` taken from the tree `code`."""
    environment = ENVIRONMENT | {
        "PYTHONPATH": os.pathsep.join([str(code), str(code / "serving")]),
        "XDG_CACHE_HOME": str(folder / ".pytest_cache"),
        "HF_HOME": os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface")),  # noqa: PTH111
    }
    done = subprocess.run(
        ["bash", "-ec", commands], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done
