"""Whether the installed torch can drive this machine's GPU, and what to install if it cannot."""

import re
import shutil
import subprocess
from functools import cache

import torch

# CUDA 12.6 builds still hold code for cards back to Maxwell, and run on drivers from 525 on.
OLDER_BUILD = "uv pip install --reinstall --torch-backend cu126 torch torchvision"
LEAST_DRIVER = {12: 525, 13: 580}  # by CUDA's major version, from NVIDIA's compatibility table


@cache
def gpu_problem() -> str | None:
    """None if there is no NVIDIA GPU, or one that works. It asks the driver, since torch may see no card."""
    if not (program := shutil.which("nvidia-smi")):
        return None
    query = [program, "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    cards = re.findall(
        r"(.+), (\d+)\.(\d), (\d+)", subprocess.run(query, capture_output=True, text=True).stdout
    )
    if cards and not torch.version.cuda:
        return (
            f"This torch was built without CUDA, so it cannot use the {cards[0][0]}. Install a build with it."
        )
    built_for = (
        [int(code) for code in re.findall(r"sm_(\d+)", torch._C._cuda_getArchFlags() or "")] if cards else []
    )
    for name, major, minor, driver in cards:
        cure = f"Install a build that can, with `{OLDER_BUILD}`."
        if int(major + minor) < min(built_for, default=0):
            return f"This torch cannot use the {name}, whose compute capability is {major}.{minor}. {cure}"
        if int(driver) < (least := LEAST_DRIVER.get(int(str(torch.version.cuda).split(".")[0]), 0)):
            return f"This torch cannot use the {name} with driver {driver}; it needs {least} or later. {cure}"
    return None
