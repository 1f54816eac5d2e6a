"""The speed benchmark is for a GPU that is seldom at hand, so this keeps it runnable. No time is asserted."""

import shutil
from pathlib import Path

import pytest

from benchmarks import time_to_auroc, training
from benchmarks.workspace import change_params
from monai_siaug.params import load_params
from tests.conftest import ROOT

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("pretraining", "x B"),
        ("finetuning", "x plain"),
        ("probing", "forward passes"),
        ("methods", "x t_theta"),
        ("augmenting", "plasma"),
        ("time_to_auroc", "Did not reach"),
    ],
)
def test_each_part_runs_to_its_figure(part, expected, monkeypatch, capsys):
    for name, value in {
        "WARM_UP": 1,
        "STEPS": 3,
        "PRETRAIN_BATCH": 16,
        "FINETUNE_BATCH": 16,
        "PROBED": 99,
    }.items():
        monkeypatch.setattr(training, name, value)
    monkeypatch.setattr(time_to_auroc, "EPOCHS", 4)
    monkeypatch.setattr(time_to_auroc, "SEEDS", 1)
    monkeypatch.setattr(time_to_auroc, "TOLERANCE", -1)  # out of reach, so that every length runs
    shutil.copy(ROOT / "params.yaml", ".")
    change_params(Path(), data={"size": 32}, runtime={"loggers": []})
    training.run_here(part)
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize(
    ("aurocs", "verdict"),
    [
        ([0.7, 0.6, 0.68, 0.695], "Reached B's AUROC 4.00x as soon."),
        ([0.7, 0.6, 0.6, 0.6, 0.68], "Did not reach"),
        ([0.7, 0.695], "No verdict"),
    ],
)
def test_the_race_is_won_only_at_the_baselines_auroc(aurocs, verdict, monkeypatch, capsys):
    runs = zip([100, 0, 10, 25, 50], aurocs, strict=False)  # B, untrained, then ours at each length
    monkeypatch.setattr(time_to_auroc, "mean_run", lambda *_: next(runs))
    time_to_auroc.time_to_auroc(load_params(ROOT / "params.yaml"))
    assert verdict in capsys.readouterr().out
