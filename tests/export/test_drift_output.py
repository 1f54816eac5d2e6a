import numpy as np
import onnx
from sklearn.decomposition import PCA

from monai_siaug.deployed.model_file import as_input, open_session
from monai_siaug.export.drift_output import with_drift
from tests.export.tiny_model import write_tiny_model


def test_the_model_gives_exposure_distance_and_principal_components(tmp_path):
    model = onnx.load(write_tiny_model(tmp_path / "model.onnx", ["Mass"]))
    pictures = np.random.default_rng(0).integers(256, size=(50, 32, 32), dtype=np.uint8)
    images = as_input(pictures)
    embedding, distances = open_session(model.SerializeToString()).run(
        ["embedding", "unfamiliarity"], {"image": images}
    )

    model, reference = with_drift(model, np.array_split(pictures, 4), embedding, distances)
    onnx.checker.check_model(model, full_check=True)
    [drift] = open_session(model.SerializeToString()).run(["drift"], {"image": images})
    np.testing.assert_allclose(drift, reference, atol=1e-5)
    offsets = images - images.mean((1, 2, 3), keepdims=True)
    expected = np.c_[images.mean((1, 2, 3)), np.abs(offsets).mean((1, 2, 3)), distances]
    np.testing.assert_allclose(drift[:, :3], expected, atol=1e-5)
    components = PCA(5).fit_transform(embedding)
    np.testing.assert_allclose(np.abs(drift[:, 3:]), np.abs(components) / components[:, 0].std(), atol=0.01)
