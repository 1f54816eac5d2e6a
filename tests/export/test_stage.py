import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score

from monai_siaug import paths
from monai_siaug.classifiers.files import load_classifier
from monai_siaug.deployed import model_file
from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.export import stage
from monai_siaug.export.card import model_card
from monai_siaug.export.validation import cases_of
from monai_siaug.report.exposure import Exposure
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.storage.hashes import file_hash, folder_hashes
from tests.export.small_data import LABELS

pytestmark = pytest.mark.usefixtures("exported")


def pictures(part):
    cohort = load_cohort(part)
    return cohort.pictures(np.arange(len(cohort)))


def test_the_file_computes_what_torch_does_at_any_batch_size():
    model, some = OnnxModel(paths.CLASSIFIER), pictures("test")[:5]
    probabilities, distances, embedding, maps = model.run(some, model_file.OUTPUTS)
    classifier, image = (
        load_classifier(paths.CLASSIFIER / "models/model.pt"),
        torch.tensor(some[:, None] / 255),
    )
    with torch.no_grad():
        np.testing.assert_allclose(probabilities, classifier(image.float()).sigmoid(), atol=1e-4)
        np.testing.assert_allclose(embedding, classifier.encoder(image.float()), atol=1e-4)
    np.testing.assert_allclose(expit(maps.mean((2, 3))), probabilities, atol=1e-5)
    alone = model.run(some[3:4], model_file.OUTPUTS)
    np.testing.assert_allclose([*alone[0][0], *alone[1]], [*probabilities[3], distances[3]], atol=1e-5)


def test_calibration_thresholds_and_figures_hold_for_the_file_on_validation():
    model, targets = OnnxModel(paths.CLASSIFIER), load_cohort("validation").targets
    (probabilities,) = model.run(pictures("validation"))
    np.testing.assert_allclose(probabilities.mean(0), targets.mean(0), atol=0.01)
    assert model.info.validation_auroc == pytest.approx(roc_auc_score(targets, probabilities), abs=1e-4)
    for label, truth, scores in zip(LABELS, targets.T, probabilities.T, strict=True):
        called = scores >= model.info.thresholds[label]
        assert 0.9 <= recall_score(truth, called) < 0.9 + 1 / truth.sum()
        assert model.info.positive_rates[label] == pytest.approx(called.mean(), abs=0.01)


def test_noise_is_unfamiliar_and_ordinary_ones_are_not():
    model, ordinary = OnnxModel(paths.CLASSIFIER), pictures("test")

    def flagged(some):
        return np.mean(model.run(some, [model_file.UNFAMILIARITY])[0] > model.info.unfamiliar_limit)

    assert flagged(ordinary) <= 0.03
    noise = np.random.default_rng(0).integers(0, 256, ordinary[:20].shape, dtype=np.uint8)
    assert flagged(noise) == 1


def test_the_bundle_is_self_contained_and_names_no_path_or_patient(exported):
    files = folder_hashes(paths.CLASSIFIER)
    models = {name.removeprefix("models/") for name in files if name.startswith("models/")}
    assert models == {"model.onnx", "model.int8.onnx", "model.pt"}
    assert {"LICENSE", "docs/model_card.md"} < set(files)
    onnx.checker.check_model(paths.CLASSIFIER / paths.ONNX_IN_BUNDLE, full_check=True)
    for name in files:
        content = (paths.CLASSIFIER / name).read_bytes()
        for private in ("/archive", "patient-1", "site-packages", "encoder.py", sys.prefix, exported.name):
            assert private.encode() not in content, name
    lineage = OnnxModel(paths.CLASSIFIER).info.lineage
    assert lineage["splits"]["pool"] == file_hash(paths.SPLITS / "pool.parquet")
    assert lineage["data"]["train"] == load_cohort("train").fingerprint()


def test_a_mismatch_with_torch_fails_and_leaves_the_last_bundle_alone(params, exported_trunk, monkeypatch):
    next(node for node in exported_trunk.graph.node if node.op_type == "Relu").op_type = "LeakyRelu"
    monkeypatch.setattr(stage, "export_trunk", lambda classifier: exported_trunk)
    before = folder_hashes(paths.MODELS)
    with pytest.raises(SiaugError, match="differ from torch's"):
        stage.export(params)
    assert folder_hashes(paths.MODELS) == before


def test_a_label_stays_text_in_the_model_card():
    info = OnnxModel(paths.CLASSIFIER).info
    labels = ["<script>|x", "Rare"]
    changes = {"thresholds": {labels[0]: 0.5, "Rare": None}, "no_verdict": {"Rare": "too few cases"}}
    renamed = replace(info, labels=labels, mined_reference=True, **changes)
    validation = replace(load_cohort("validation"), labels=labels)
    perfect = cases_of(validation, validation.targets)
    card = model_card(
        renamed, {"train": load_cohort("train"), "validation": validation}, validation, perfect, ""
    )
    assert r"| \<script\>\|x | " in card and "| 1.000 | 0.5 | sensitivity 0.9 | 1.00 | 1.00 |" in card
    assert "| too few cases |" in card and "against labels mined from reports" in card
    assert "| train | 300 | 150 | 150 |" in card and "| validation | 200 | 100 | 0 |" in card


def test_the_file_knows_whom_it_was_trained_and_chosen_on():
    exposure, everyone = Exposure.of(OnnxModel(paths.CLASSIFIER).info), load_cohort("all").table
    assert exposure.among(everyone).rows.tolist() == [True] * 500 + [False] * 200
    assert exposure.among(everyone, or_chosen=False).rows.tolist() == [True] * 300 + [False] * 400
