"""The README's commands, from a folder of DICOM files to a promoted model's scores, at a tiny size.

Set SIAUG_KILLS=20 for the long form of the kill test.
"""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from benchmarks.workspace import change_params
from monai_siaug.phantoms.sites import draw_phantoms
from tests.conftest import ROOT
from tests.training.runs import same, weights

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "OMP_NUM_THREADS": "1",
    **{f"GIT_{role}_{field}": "test" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")},
}
TINY = {
    "data": {"size": 32},
    "split": {"validation": 0.3, "test": 0.3},
    "model": {"encoder": "resnet18"},
    "pretrain": {
        "methods": ["simsiam"],
        "start": "random",
        "epochs": 2,
        "batch_size": 32,
        "views": {"size": 32},
        "probes": 0,
    },
    "finetune": {"epochs": 2, "batch_size": 32, "baselines": []},
    "probe": {"frozen": False},
    "distil": {"epochs": 1},
    "evaluate": {"resamples": 100},
    "gate": {"min_auroc": 0.3},
    "runtime": {"checkpoint_seconds": 0.5, "deterministic": True},
}
TRAINED = ["encoders/simsiam", "candidates/probe-simsiam", "candidates/finetune-simsiam", "distilled"]


def shell(commands, folder):
    environment = ENVIRONMENT | {"XDG_CACHE_HOME": str(folder / ".pytest_cache")}
    done = subprocess.run(
        ["bash", "-ec", commands], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout


def stages_due(workspace):
    return (
        set(json.loads(shell("dvc status --json", workspace)))
        - {"scan"}
        - {
            f"studies/dvc.yaml:study@{name}"
            for name in YAML().load(workspace / "studies/dvc.yaml")["stages"]["study"]["foreach"]
        }
    )


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    home = tmp_path_factory.mktemp("röntgen archive")
    draw_phantoms(home / "drawn", 150)
    (home / "drawn/site_a/images").rename(home / "xrays")
    (home / "drawn/site_a/labels.csv").rename(home / "labels.csv")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (block,) = [block for block in blocks if "siaug init my-site" in block]
    init, rest = block.split("\n", 1)
    shell(f"{init} --preset demo", home)  # the cpu preset would spend a while timing this machine
    change_params(home / "my-site", **TINY)
    shutil.copytree(home / "my-site", home / "untouched")
    shell(rest, home)
    # The model file holds pseudonyms, so it is the same only under the same secret.
    shutil.copytree(home / "my-site/.secret", home / "untouched/.secret")
    return home / "my-site"


def test_every_file_is_scored_by_the_promoted_model(workspace):
    scores = pd.read_csv(workspace / "scores.csv")
    exported = json.loads((workspace / "reports/metrics.json").read_text())["model"]["sha256"]
    assert len(scores) == sum(file.is_file() for file in (workspace.parent / "xrays").rglob("*"))
    assert set(scores.status) <= {"ok", "unfamiliar"}
    assert set(scores.model) == {f"sha256:{exported[:12]}"}


def test_git_gets_no_pixels_paths_or_weights(workspace):
    added = shell("git diff --name-only HEAD~ HEAD", workspace).split()
    assert {Path(name).suffix for name in added} == {".id", ".json", ".lock", ".yaml"}
    assert shell("git status --porcelain", workspace) == ""


def test_dvc_shows_metrics_and_plots_and_reruns_nothing(workspace):
    assert "test.macro_auroc" in shell("dvc metrics show", workspace)
    assert "roc.csv" in shell("dvc plots show --json", workspace)
    assert re.findall(r"Running stage '(.*)'", shell("dvc repro", workspace)) == ["scan"]


def test_a_change_makes_due_only_what_it_affects(workspace, tmp_path):
    copy = shutil.copytree(workspace, tmp_path / "copy")
    change_params(copy, runtime={"checkpoint_seconds": 9}, gate={"min_auroc": 0.9})
    assert stages_due(copy) == set()
    change_params(copy, split={"label_fraction": 0.5})
    shell("dvc repro split", copy)
    assert "train" in stages_due(copy)
    assert "pretrain" not in stages_due(copy)


def test_dvc_takes_a_date_without_quotes(workspace, tmp_path):
    copy = shutil.copytree(workspace, tmp_path / "copy")
    params = copy / "params.yaml"
    params.write_text(params.read_text().replace("test_from:", "test_from: 2024-01-01", 1))
    assert "split" in stages_due(copy)


def test_killed_runs_end_with_the_weights_of_an_unbroken_one(workspace, tmp_path):
    chance, kills, attempts = random.Random(0), int(os.environ.get("SIAUG_KILLS", 3)), 0
    while kills:
        attempts += 1
        broken = shutil.copytree(workspace.parent / "untouched", tmp_path / f"attempt {attempts}")
        while kills:
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            run = subprocess.Popen(
                ["dvc", "repro"], cwd=broken, env=ENVIRONMENT, start_new_session=True, **quiet
            )
            with suppress(subprocess.TimeoutExpired):
                assert run.wait(chance.uniform(1, 22)) == 0
                break
            # Killing dvc alone leaves its stage running.
            (os.killpg if kills % 3 else os.kill)(run.pid, signal.SIGKILL)
            run.wait()
            kills -= 1
        shell("dvc repro", broken)
        for folder in TRAINED:
            assert same(weights(broken / "models" / folder), weights(workspace / "models" / folder)), folder
        assert (broken / "reports/metrics.json").read_text() == (
            workspace / "reports/metrics.json"
        ).read_text()
        print(f"attempt {attempts} is identical, with {kills} kills to go")
