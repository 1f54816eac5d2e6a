"""Encoders of several families in one run, from `siaug init` to `siaug-score` and MONAI's own commands."""

import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from monai import bundle
from scipy.special import logit

from benchmarks.workspace import change_params
from monai_siaug import paths
from monai_siaug.cli.main import main
from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.selection import compare
from monai_siaug.selection.predictions import load_predictions
from monai_siaug.splits.cohort import load_cohort
from siaug_serving import cli
from tests.encoders.tiny import timm_folder, transformers_folder

pytestmark = pytest.mark.filterwarnings("ignore")
CONFIG = str(paths.CLASSIFIER / "configs/inference.yaml")

WEIGHTS = {"finetune-simsiam": 0.4, "frozen-convnext": 1.6}


@pytest.fixture(scope="module")
def _site(tmp_path_factory):
    home = tmp_path_factory.mktemp("ward")
    torch.manual_seed(0)
    folders = [transformers_folder(home / "dino"), timm_folder(home / "convnext", "test_convnext")]
    assert main(["init", str(home / "site"), *(f"--encoder={folder}" for folder in folders)]) == 0
    with chdir(home / "site"), pytest.MonkeyPatch.context() as patch:
        change_params(
            Path(),
            data={"size": 32, "phantoms": 130},
            split={"validation": 0.3, "test": 0.3},
            pretrain={"epochs": 1, "probes": 0, "batch_size": 32},
            probe={"frozen": True},
            finetune={"epochs": 1},
            selection={"ensemble": True},
            export={"int8": True},
            evaluate={"resamples": 100},
            runtime={"loggers": []},
        )
        patch.setattr(compare, "ENSEMBLE_MARGIN", 1)
        for stage in ("scan", "ingest", "split", "pretrain", "train", "evaluate"):
            assert main([stage]) == 0
        # Whichever won on so few phantoms, the file under test is an ensemble of both families.
        chosen = {"winner": "ensemble", "members": list(WEIGHTS), "weights": WEIGHTS}
        paths.COMPARISON.write_text(json.dumps(json.loads(paths.COMPARISON.read_text()) | chosen))
        assert main(["export"]) == main(["report"]) == 0
    return home / "site"


@pytest.fixture(autouse=True)
def site(_site, monkeypatch):
    monkeypatch.chdir(_site)
    return _site


def some_pictures():
    pictures = load_cohort("test").pictures(np.arange(5))
    return torch.from_numpy(pictures)[:, None] / 255, OnnxModel(paths.CLASSIFIER).run(pictures)[0]


def test_every_candidate_of_both_encoders_is_compared():
    first = ["frozen", "probe-simsiam", "finetune-simsiam", "baseline-published"]
    expected = [*first, *(f"{name}-convnext" for name in first), "ensemble"]
    assert list(json.loads(paths.COMPARISON.read_text())["candidates"]) == expected


def test_the_exported_ensemble_is_a_calibration_of_its_weighted_members():
    test = load_cohort("test")
    wanted = sum(
        weight * load_predictions(name, "test", test.fingerprint()) for name, weight in WEIGHTS.items()
    )
    found = logit(OnnxModel(paths.CLASSIFIER).run(test.pictures(np.arange(len(test))))[0].astype(float))
    assert min(np.corrcoef(pair)[0, 1] for pair in zip(wanted.T, found.T, strict=True)) > 0.999


def test_the_model_names_its_weights_but_no_folder_and_explains_the_missing_int8(site):
    encoders = OnnxModel(paths.CLASSIFIER).info.lineage["encoders"]
    assert [each["revision"][:7] for each in encoders] == ["sha256:"] * 2
    for file in paths.CLASSIFIER.rglob("*.*"):
        assert site.parent.name.encode() not in file.read_bytes(), file
    assert "No INT8 model was made" in (paths.CLASSIFIER / "docs/model_card.md").read_text()


def test_the_bundle_gives_the_scorers_rows(tmp_path):
    images = str(paths.PHANTOMS / "site_b/images")
    assert (
        cli.main([str(paths.CLASSIFIER), images, "-o", f"{tmp_path}/a.csv", "--heatmaps", f"{tmp_path}/m"])
        == 0
    )
    bundle.run(
        config_file=CONFIG,
        bundle_root=str(paths.CLASSIFIER),
        dataset_dir=images,
        output_file=f"{tmp_path}/b.csv",
    )
    scorer, monai = (pd.read_csv(tmp_path / name) for name in ("a.csv", "b.csv"))
    compared = ["path", "status", "message", "Mass", "Mass_positive"]
    pd.testing.assert_frame_equal(monai[compared], scorer[compared])
    assert len(list((tmp_path / "m").rglob("*.png"))) == len(scorer) > 0

    workflow = bundle.ConfigWorkflow(
        CONFIG, workflow_type="infer", bundle_root=str(paths.CLASSIFIER), files=[scorer.path[0]]
    )
    workflow.initialize()
    assert workflow.check_properties() == []
    workflow.evaluator.run()
    labels = OnnxModel(paths.CLASSIFIER).info.labels
    np.testing.assert_allclose(workflow.evaluator.state.output[0]["pred"], scorer[labels].iloc[0], atol=1e-4)


@torch.no_grad()
def test_monai_loads_the_trained_network():
    (image, expected), parser = some_pictures(), bundle.ConfigParser()
    parser.read_config(CONFIG)
    untrained = parser.get_parsed_content("network_def")
    assert not np.allclose(untrained(image).sigmoid(), expected, atol=1e-2)
    for given in ({"model": untrained}, {"workflow_type": "inference"}):
        loaded = bundle.load("classifier", bundle_dir=paths.MODELS, device="cpu", **given)
        np.testing.assert_allclose(loaded(image).sigmoid(), expected, atol=1e-4)


def test_monai_exports_torchscript_and_verifies_every_bundle(tmp_path):
    image, expected = some_pictures()
    for name in ("pretrain", "probe", "finetune"):
        files = [f"bundles/{name}/configs/train.yaml", "params.yaml"]
        bundle.verify_net_in_out("network_def", f"bundles/{name}/configs/metadata.json", files, device="cpu")
    with chdir(paths.CLASSIFIER):
        bundle.verify_net_in_out(
            "network_def", "configs/metadata.json", "configs/inference.yaml", device="cpu"
        )
        bundle.ckpt_export(config_file="configs/inference.yaml", filepath=str(tmp_path / "model.ts"))
    np.testing.assert_allclose(
        torch.jit.load(tmp_path / "model.ts")(image).sigmoid().detach(), expected, atol=1e-4
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("timm:resnet81", "no model 'resnet81'"),
        ("resnet-18", "no such folder"),
        ("hf:not a name", "could not download"),
    ],
)
def test_a_wrong_name_stops_the_first_stage(tmp_path, capsys, name, message):
    assert main(["init", str(tmp_path / "w"), "--encoder", name]) == 0
    with chdir(tmp_path / "w"):
        assert main(["scan"]) == 2
        assert message in capsys.readouterr().err and not paths.LISTING.exists()
