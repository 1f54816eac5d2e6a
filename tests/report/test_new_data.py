import argparse
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from monai_siaug import paths
from monai_siaug.cli import evaluate
from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.report.exposure import SAME_PICTURE, Exposure
from monai_siaug.report.other_product import UNSCORED
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.splits.seen import Seen
from tests.report.workspace import Page, make_params, write_model, write_site


def siaug_evaluate(*arguments):
    parser = argparse.ArgumentParser()
    evaluate.add_parser(parser.add_subparsers())
    args = parser.parse_args(["evaluate", *map(str, arguments)])
    args.run(args)


def on_site(site, *options, labels="labels.csv", **info):
    model = write_model(Path("bundle") / paths.ONNX_IN_BUNDLE, **info)
    siaug_evaluate("bundle", "--images", site / "images", "--labels", site / labels, *options)
    return model


def test_outside_a_workspace_the_figures_follow_from_the_raw_files(split_workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = split_workspace / "away"
    table = pd.read_csv(site / "labels.csv")
    table.rename(columns={"Edema": "Ödem"}).to_csv("renamed.csv", index=False)
    model = on_site(site, "--rename", "ödem=Edema", labels=tmp_path / "renamed.csv")

    [folder] = Path("evaluations").iterdir()
    pictures = np.stack([Image.open(site / "images" / file) for file in table.file])
    expected = roc_auc_score(table[["No Finding", "Edema"]], OnnxModel(model).run(pictures)[0][:, :2])
    assert json.loads((folder / "metrics.json").read_text())["test"]["macro_auroc"] == pytest.approx(
        expected, abs=1e-5
    )
    assert "cannot be checked" in Page(folder / "report.html").text
    subprocess.run(["git", "init", "--quiet"], check=True)
    listed = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True)
    assert "metrics.json" in listed
    assert "report.html" not in listed and "mistakes.csv" not in listed
    for file in listed.splitlines():
        assert str(tmp_path.parent) not in Path(file).read_text(errors="replace") or file.endswith(".onnx")


def test_patients_that_shaped_the_model_are_left_out(split_workspace, workspace, capsys):
    on_site(split_workspace / "home", "-o", "again")
    found = json.loads(Path("again/metrics.json").read_text())
    assert found["test"]["images"] == len(load_cohort("test"))
    known = len(load_cohort("train")) + len(load_cohort("validation"))
    assert f"{known} images of {known // 2} patients overlap" in capsys.readouterr().out
    assert not paths.METRICS.exists()


def test_the_model_is_asked_what_it_saw_and_not_today_s_splits(split_workspace, workspace, capsys):
    test = load_cohort("test")
    seen = Exposure(Seen.of(test.table), complete=True).packed()  # as after a new `test_from`
    on_site(split_workspace / "home", "-o", "again", seen=seen)
    found = json.loads(Path("again/metrics.json").read_text())
    assert found["test"]["images"] == len(load_cohort("all")) - len(test)
    assert found["excluded"][SAME_PICTURE] == len(test)
    assert "cannot be checked" not in capsys.readouterr().out


def test_new_pictures_of_known_patients_are_left_out_unless_from_another_site(workspace):
    write_site(workspace / "later", 12, seed=3)
    table = pd.read_csv("later/labels.csv")
    manifest = pd.read_csv("data/manifest.csv").query("set == 'home' and split == 'train'")
    table["patient_id"] = "p" + manifest.path.str.rsplit("-", n=1).str[0].iloc[: len(table)].to_numpy()
    table.to_csv("later/labels.csv", index=False)
    with pytest.raises(SiaugError, match=r"Nothing new.*24 by patient id alone.*--other-site"):
        on_site(workspace / "later")
    on_site(workspace / "later", "--other-site", "-o", "out")
    assert json.loads(Path("out/metrics.json").read_text())["test"]["macro_auroc"] is None
    assert "There are too few cases to judge" in Page(Path("out/report.html")).text


def test_labels_that_the_model_lacks_are_refused(split_workspace, workspace):
    shutil.copytree(split_workspace / "away", "away")
    pd.read_csv("away/labels.csv")[["file", "Tuberculosis"]].to_csv("away/labels.csv", index=False)
    with pytest.raises(SiaugError, match=r"labelled Tuberculosis.*--rename"):
        on_site(workspace / "away")
    assert not Path("evaluations").exists()


def test_the_pipeline_s_reports_are_never_the_output(split_workspace, workspace):
    paths.PARAMS.write_text(make_params().model_dump_json())
    with pytest.raises(SiaugError, match="the pipeline's own evidence"):
        on_site(split_workspace / "away", "-o", workspace / "reports")


@pytest.mark.parametrize("arguments", [["model.onnx"], ["--images", "here"], ["-o", "out"]])
def test_half_a_request_does_not_run_the_pipeline_stage(arguments):
    with pytest.raises(SiaugError, match="needs both a model and images"):
        siaug_evaluate(*arguments)


def test_another_product_is_judged_on_the_same_test_patients(split_workspace, workspace):
    paths.PARAMS.write_text(make_params().model_dump_json())
    model = write_model(paths.CLASSIFIER / paths.ONNX_IN_BUNDLE)
    table = pd.read_csv(split_workspace / "home/labels.csv")[40:]
    table["theirs"] = np.random.default_rng(0).normal(40 + 10 * table.Edema, 10).round(1)
    table[["file", "theirs"]].set_axis(["file", "Edema score"], axis=1).to_csv("vendor.csv", index=False)
    siaug_evaluate("--scores", "vendor.csv", "-o", "out")

    both = table[
        table.file.isin(pd.read_csv("data/manifest.csv").query("split == 'test' and set == 'home'").path)
    ]
    pictures = np.stack([Image.open(split_workspace / "home/images" / file) for file in both.file])
    ours, theirs = (
        roc_auc_score(both.Edema, each) for each in (OnnxModel(model).run(pictures)[0][:, 1], both.theirs)
    )
    found = json.loads(Path("out/metrics.json").read_text())
    assert found["excluded"] == {UNSCORED: len(load_cohort("test")) - len(both)}
    assert found["test"]["macro_auroc_of_other_product"] == pytest.approx(theirs, abs=1e-5)
    assert found["test"]["macro_auroc_over_other_product"] == pytest.approx(ours - theirs, abs=1e-5)
    assert "The model is better than the other product" in Page(Path("out/report.html")).text
