import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug import paths
from monai_siaug.deployed import model_file
from monai_siaug.deployed.model_file import ModelInfo, OnnxModel
from monai_siaug.export import int8
from monai_siaug.export.bundle import CARD, INT8_IN_BUNDLE
from monai_siaug.export.rounding import round_weights
from monai_siaug.splits.cohort import load_cohort

INFO = ModelInfo(["a", "b"], 32, {"a": 0.5, "b": None}, 1.0)


def test_the_gate_counts_flips_and_takes_the_worst_label():
    exact = np.tile(np.linspace(0, 1, 200)[:, None], 2)
    assert int8.agreement(INFO, exact, exact + 0.01) == pytest.approx((0.01, 1))
    assert int8.agreement(INFO, exact, exact + 0.01).enough
    assert not int8.agreement(INFO, exact, exact + 0.015).enough

    swapped = exact.copy()
    swapped[[0, 100], 1] = swapped[[100, 0], 1]
    found = int8.agreement(INFO, exact, swapped)
    assert found == pytest.approx((0, 1 - 6 * 2 * 100**2 / (200 * (200**2 - 1))))
    assert not found.enough
    assert not int8.agreement(INFO, exact, exact * [1, np.nan]).enough


@given(st.integers(0, 1000), st.sampled_from([40, 150]))
def test_rounding_beats_the_nearest_value_on_correlated_inputs(seed, width):
    torch.manual_seed(seed)
    weight, inputs = torch.randn(16, width), torch.randn(300, 5) @ torch.randn(5, width)
    rounded, step = round_weights(weight, inputs.T @ inputs, torch.zeros(16))
    ours, nearest = (
        levels * step[:, None] - weight for levels in (rounded, (weight / step[:, None]).round())
    )
    assert (inputs @ ours.T).norm() < 0.8 * (inputs @ nearest.T).norm()


@pytest.mark.parametrize("vnni", {model_file._has_vnni(), False})
def test_the_kept_file_is_8_bit_and_agrees_with_the_float_one(exported, vnni, monkeypatch):
    monkeypatch.setattr(model_file, "_has_vnni", lambda: vnni)
    file, validation = paths.CLASSIFIER / INT8_IN_BUNDLE, load_cohort("validation")
    assert sum(node.op_type == "QLinearConv" for node in onnx.load(file).graph.node) >= 10
    assert "model.int8.onnx was kept" in (paths.CLASSIFIER / CARD).read_text()

    model, pictures = OnnxModel(file), validation.pictures(np.arange(len(validation)))
    probabilities, distances = model.run(pictures, model_file.OUTPUTS[:2])
    assert int8.agreement(model.info, OnnxModel(paths.CLASSIFIER).run(pictures)[0], probabilities).enough
    assert model.info.precision == "int8"
    assert model.info.unfamiliar_limit == pytest.approx(1.3 * np.sort(distances)[-2], rel=1e-3)
    np.testing.assert_allclose(model.run(pictures[7:8])[0][0], probabilities[7], atol=1e-5)


def test_a_model_that_disagrees_is_not_kept(exported, exported_trunk, tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "_ladder", lambda trunk, *_: [(1.0, trunk)])
    cohort = load_cohort("validation").take(np.arange(30))
    head = int8.Calibration(np.ones(2, np.float32), np.zeros(2, np.float32))
    unrelated = np.random.default_rng(0).random((30, 2))
    outcome = int8.export_int8(exported_trunk, head, INFO, cohort, cohort, unrelated, tmp_path / "int8.onnx")
    assert outcome.startswith("No INT8 model was kept")
    assert not list(tmp_path.iterdir())
