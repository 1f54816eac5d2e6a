"""Workspaces that release 0.1.0 made, edited by their users."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from monai_siaug import paths
from monai_siaug.cli.main import main
from monai_siaug.params import load_params
from monai_siaug.storage.parquet import write_parquet
from monai_siaug.workspace.template import template_files
from tests.release.released import shell, unpack_release


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    home = tmp_path_factory.mktemp("old")
    shell("siaug init site", home, unpack_release(home / "code"))
    return home / "site"


@pytest.fixture(autouse=True)
def site(released, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(released, tmp_path / "site"))


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def contents():
    return {name: name.read_text() for name in template_files() if name.exists()}


@pytest.mark.parametrize("stage", ["scan", "pretrain", "train", "evaluate", "export", "study"])
def test_a_stage_names_the_command(stage, capsys):
    assert main([stage]) == 2
    assert "`siaug upgrade`" in capsys.readouterr().err


def test_untouched_copies_become_todays_and_params_stay(capsys):
    params = Path("params.yaml").read_text()
    assert main(["upgrade"]) == main(["upgrade"]) == 0
    assert contents() == template_files() and Path("params.yaml").read_text() == params
    assert "up to date" in capsys.readouterr().out


def test_edits_are_kept():
    edit("dvc.yaml", "  export:\n", "  mine:\n    cmd: echo mine\n\n  export:\n")
    edit("dvc.yaml", "- reports/plots\n", "- reports/plots: {push: false}\n")
    edit("bundles/finetune/configs/train.yaml", "label_share: 1.0", "label_share: 0.5")
    edit(".gitignore", "/data/\n", "/data/\n*.bak\n")
    edit(".dvc/config", "[core]\n", "[core]\n    autostage = true\n")
    assert main(["upgrade"]) == 0
    stages = YAML(typ="safe").load(Path("dvc.yaml"))["stages"]
    assert stages["mine"] == {"cmd": "echo mine"} and "train" in stages and "baseline" not in stages
    assert {"reports/plots": {"push": False}} in stages["report"]["outs"]
    bundle = YAML(typ="safe").load(Path("bundles/finetune/configs/train.yaml"))
    assert bundle["label_share"] == 0.5 and "monai_siaug.networks" not in str(bundle)
    assert "*.bak" in Path(".gitignore").read_text() and "autostage" in Path(".dvc/config").read_text()


def test_an_edit_that_cannot_be_kept_changes_nothing_until_asked(capsys):
    edit("bundles/pretrain/configs/train.yaml", "learning_rate: 0.05", "learning_rate: 0.07")
    before = contents()
    assert main(["upgrade"]) == 2
    assert "train.yaml: published_recipe" in capsys.readouterr().err and contents() == before
    assert main(["upgrade", "--take-new"]) == 0
    assert contents() == template_files()
    assert "0.07" in Path("bundles/pretrain/configs/train.yaml.before-upgrade").read_text()


def test_git_takes_only_what_is_listed():
    assert main(["upgrade"]) == 0
    private = "maps/a.heatmap.png features.npz night.csv labels.xlsx IM000001 xrays/a.dcm docs/labels.csv"
    private += " reports/misses.csv reports/studies/night.csv bundles/probe/models/model.pt .secret/key"
    for name in map(Path, [*private.split(), "reports/metrics.json", "dvc.lock"]):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.write_text("x")
    new = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True)
    assert new.split() == ["dvc.lock", "reports/metrics.json"]


def test_labels_with_names_of_the_users_own_stay_labels():
    columns = {"label:Pacemaker wire": [1.0], "label:Edema": [0.0]}
    write_parquet(pd.DataFrame(columns), paths.SPLITS / "train.parquet")
    assert main(["upgrade"]) == 0
    assert load_params().labels.findings == ["Pacemaker wire"]
