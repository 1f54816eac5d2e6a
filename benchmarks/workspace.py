"""Workspaces for the benchmarks, made as a user makes them."""

import os
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from monai_siaug import paths
from monai_siaug.params import load_params

NIH = Path(os.environ.get("SIAUG_TEST_DATA", "../shared/data"), "nih-128").resolve()
NIH_TABLE = NIH / "Data_Entry_2017_v2020.csv"


def siaug(folder: Path, *arguments) -> None:
    if subprocess.run([sys.executable, "-m", "monai_siaug", *arguments], cwd=folder).returncode:
        sys.exit(f"siaug {arguments[0]} failed")


def change_params(folder: Path, **changes) -> None:
    file = folder / paths.PARAMS
    YAML().dump(load_params(file).changed(**changes).model_dump(mode="json"), file)


def init_with_nih(folder: Path, preset: str, minutes: float = 10_000) -> None:
    """By default with the whole preset, on any machine."""
    data = ["--images", NIH / "images", "--labels", NIH_TABLE]
    siaug(Path(), "init", folder, *data, "--preset", preset, "--minutes", str(minutes))
    change_params(folder, runtime={"loggers": []})  # so that a machine without DVC will do
