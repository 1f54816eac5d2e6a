import numpy as np
import onnx
from sklearn.decomposition import PCA

from monai_siaug.deployed.model_file import as_input, open_session
from monai_siaug.export.drift_output import with_drift
from tests.export.tiny_model import write_tiny_model
from tests.screening.test_check import chests


def run(model, images, *outputs):
    return open_session(model.SerializeToString()).run(list(outputs), {"image": images})


def test_the_model_gives_exposure_distance_and_principal_components(tmp_path):
    model = onnx.load(write_tiny_model(tmp_path / "model.onnx", ["Mass"]))
    pictures, unseen = np.split(chests(300, 0, 32), [200])
    images = as_input(pictures)
    embedding, distances = run(model, images, "embedding", "unfamiliarity")

    model, reference = with_drift(model, np.array_split(pictures, 7), embedding, distances)
    onnx.checker.check_model(model, full_check=True)
    [drift] = run(model, images, "drift")
    np.testing.assert_allclose(drift, reference, atol=1e-3)
    offsets = images - images.mean((1, 2, 3), keepdims=True)
    expected = np.c_[images.mean((1, 2, 3)), np.abs(offsets).mean((1, 2, 3)), distances]
    np.testing.assert_allclose(drift[:, [0, 1, 3]], expected, atol=1e-5)
    components = PCA(5, whiten=True).fit_transform(embedding)
    np.testing.assert_allclose(np.abs(drift[:, 4:9]), np.abs(components), atol=0.02)

    [usual], [lighter] = (run(model, as_input(unseen) ** gamma, "drift") for gamma in (1, 0.7))
    brightness, _, tone = ((lighter - usual).mean(axis=0) / usual.std(axis=0))[:3]
    assert min(tone, brightness) > 0.8
