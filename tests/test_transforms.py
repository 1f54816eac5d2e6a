import pickle

import numpy as np
import pytest
from monai.transforms import Compose

from monai_siaug import transforms
from monai_siaug.xray import NotAnImage, UnreadableImage, read_xray
from tests.xray.files import TWELVE_BITS, image, save


@pytest.fixture
def film(tmp_path):
    tags = {"RescaleSlope": 2, "RescaleIntercept": -50, "WindowCenter": 3000, "WindowWidth": 5000}
    return save(image(PhotometricInterpretation="MONOCHROME1", PatientID="7", **tags), tmp_path)


def test_each_step_rewrites_only_the_table(film):
    loaded = transforms.LoadXray()(film)
    rescaled = transforms.ApplyModalityLut()(loaded)
    windowed = transforms.ApplyWindow()(rescaled)
    shown = transforms.CorrectPhotometric()(windowed)
    assert np.array_equal(loaded.pixels, TWELVE_BITS)
    assert np.array_equal(rescaled.pixels, TWELVE_BITS * 2.0 - 50)
    assert np.allclose(windowed.pixels, np.clip((rescaled.pixels - 500) / 4999, 0, 1), atol=1e-6)
    assert np.allclose(shown.pixels, 1 - windowed.pixels, atol=1e-6)
    assert shown.codes is loaded.codes


def test_training_and_scoring_see_identical_pixels(film):
    steps = [
        transforms.LoadXray,
        transforms.ApplyModalityLut,
        transforms.ApplyWindow,
        transforms.CorrectPhotometric,
    ]
    from_arrays = Compose([*(step() for step in steps), transforms.ResizeXray(32)])(film)
    sample = pickle.loads(pickle.dumps(transforms.xray_pipeline(32)))({"image": film, "label": 1})
    scored = read_xray(film)
    assert sample["image"].dtype == np.uint8
    assert np.array_equal(sample["image"], scored.picture(32)[None])
    assert np.array_equal(sample["image"], from_arrays)
    assert (sample["header"], sample["label"]) == (scored.header, 1)


def test_resizing_before_the_window_is_an_error(film):
    with pytest.raises(ValueError, match="VOI"):
        transforms.ResizeXray(32)(transforms.LoadXray()(film))


@pytest.mark.parametrize(
    ("name", "failure"), [("a.txt", NotAnImage), ("a.dcm", UnreadableImage), ("b", OSError)]
)
def test_pipeline_fails_as_the_reader_does(name, failure, tmp_path):
    for written in ("a.txt", "a.dcm"):
        (tmp_path / written).write_text("text")
    with pytest.raises(failure):
        transforms.xray_pipeline(32)({"image": tmp_path / name})


def test_sample_files(real_data):
    pipeline = transforms.xray_pipeline(224)
    for path in [*real_data.glob("dicom-cases/inputs/*"), *real_data.glob("dicom-real/*.dcm")]:
        try:
            expected = read_xray(path).picture(224)
        except (NotAnImage, UnreadableImage) as refusal:
            with pytest.raises(type(refusal)):
                pipeline({"image": path})
        else:
            assert np.array_equal(pipeline({"image": path})["image"][0], expected), path.name
