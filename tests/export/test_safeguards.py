import numpy as np
import onnx
import pytest
import torch

from monai_siaug import paths
from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.pooling import FOR_FROZEN, Pooling
from monai_siaug.deployed.model_file import ModelInfo, OnnxModel
from monai_siaug.encoders.loading import load_encoder
from monai_siaug.export import graph, safeguards
from monai_siaug.export.trunk import FeatureReader
from monai_siaug.params.training import Runtime
from monai_siaug.report.scoring import answers
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.stats.calibration import Calibration
from monai_siaug.training.hardware import Hardware
from tests.export.small_data import LABELS, SIZE

CHECK = """<ir_version: 10, opset_import: ["" : 18], metadata_props: ["faults": "too bright"]>
check (float[n, 1, 32, 32] image) => (float[n, 1] picture_faults) <float limit = {0.47}> {
    mean = GlobalAveragePool(image)
    flat = Flatten(mean)
    picture_faults = Div(flat, limit)
}"""


def test_the_file_carries_the_check_and_describes_itself_without_what_that_refuses(
    exported_trunk, tmp_path, monkeypatch
):
    monkeypatch.setattr(safeguards, "load_check", lambda: onnx.parser.parse_model(CHECK))
    cohort, line = load_cohort("validation").take(np.arange(80)), Calibration(*np.float32([[1, 1], [0, 0]]))
    features = FeatureReader(exported_trunk)(cohort, "")
    cut = float(np.median(line.probabilities(features.logits)[:, 0]))
    info = ModelInfo(LABELS, SIZE, dict.fromkeys(LABELS, cut), 0)
    guarded = safeguards.safeguarded(exported_trunk, line, info, features.appearance, cohort, features)
    graph.save(*guarded, tmp_path / "m.onnx")

    model = OnnxModel(tmp_path / "m.onnx")
    found, bright = answers(model, cohort, ""), cohort.pictures(np.arange(80)).mean((1, 2)) > 0.47 * 255
    assert model.info.picture_faults == ["too bright"] and 0 < bright.sum() < 80
    np.testing.assert_array_equal(found.faulty, bright)
    assert model.info.positive_rates[LABELS[0]] == pytest.approx(
        np.mean(found.probabilities[~bright, 0] >= cut)
    )
    assert found.drift is not None and model.info.drift_reference


@pytest.mark.parametrize("pooling", [Pooling(), FOR_FROZEN])
@pytest.mark.parametrize("name", ["resnet18", "timm:test_vit"])
def test_the_training_images_appearance_is_what_the_file_computes(
    exported, tmp_path, monkeypatch, name, pooling
):
    monkeypatch.setattr(paths, "FEATURES", tmp_path)
    classifier = Classifier(load_encoder(name, pretrained=False), LABELS, SIZE, 64, pooling).eval()
    cohort, hardware = load_cohort("train").take(np.arange(6)), Hardware(Runtime(precision="float32"))
    with torch.no_grad():
        expected = classifier.explain(torch.tensor(cohort.pictures(np.arange(6)))[:, None] / 255).appearance
    np.testing.assert_allclose(safeguards.appearances(classifier, cohort, hardware, "a"), expected, atol=1e-3)
    assert (tmp_path / "a.npz").exists() == (pooling == FOR_FROZEN)
