import pickle

import numpy as np
import pytest
import torch
from monai import transforms as stock
from monai.data import DataLoader, Dataset, MetaTensor
from monai.transforms import Compose
from pydicom import uid

from monai_siaug import transforms
from monai_siaug.xray import NotAnImage, UnreadableImage, read_picture, read_xray
from tests.xray.files import TWELVE_BITS, compressed, image, jpeg_2000, lut, save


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


def loader(**options):
    return stock.LoadImage(transforms.XrayReader(**options), ensure_channel_first=True)


CURVE = (np.linspace(0, 1, 4096) ** 2 * 65535).astype("<u2")


@pytest.mark.parametrize(
    "tags",
    [
        {"PhotometricInterpretation": "MONOCHROME1", "PixelPaddingValue": 0},
        {"RescaleSlope": -0.3, "WindowCenter": [9000, -600], "WindowWidth": [10, 511]},
        {
            "ModalityLUTSequence": lut(CURVE),
            "WindowCenter": 9e3,
            "WindowWidth": 3e4,
            "VOILUTFunction": "SIGMOID",
        },
        {"VOILUTSequence": lut(CURVE), "PresentationLUTSequence": lut(CURVE[::-1].copy())},
    ],
)
def test_stock_transforms_fit_between_the_steps(tags, tmp_path):
    path = save(image(**tags), tmp_path)
    crop = stock.SpatialCrop(roi_start=(5, 9), roi_end=(30, 40))
    steps = [transforms.ApplyModalityLut(), crop, transforms.ApplyWindow(), stock.Flip(1)]
    shown = Compose([loader(), *steps, transforms.CorrectPhotometric()])(path)
    assert isinstance(shown, MetaTensor) and len(shown.applied_operations) == 2
    assert np.array_equal(shown[0].float(), read_xray(path).pixels[5:30, 9:40][:, ::-1])


def test_a_step_is_neither_left_out_nor_applied_twice(film):
    loaded, correct = loader()(film), transforms.CorrectPhotometric()
    for _ in range(2):  # a cached image is used again
        assert np.array_equal(correct(correct(loaded))[0].float(), read_xray(film).pixels)
    with pytest.raises(ValueError, match="XrayReader"):
        correct(torch.zeros(1, 4, 4))


def test_unlike_files_make_one_batch_with_the_scorers_pixels(film, tmp_path):
    wavelets = compressed(jpeg_2000(), uid.JPEG2000, VOILUTSequence=lut(CURVE), PatientAge="040Y")
    paths = [film, save(wavelets, tmp_path, "IM2")]
    steps = [
        stock.LoadImaged("image", reader="monai_siaug.transforms.XrayReader", size=8),
        transforms.ApplyWindowd("image"),
        transforms.CorrectPhotometricd("image"),
        transforms.ResizeXrayd("image", 8),
    ]
    (batch,) = DataLoader(Dataset([{"image": path} for path in paths], Compose(steps)), batch_size=2)
    assert np.array_equal(batch["image"][:, 0], [read_picture(path, 8)[0] for path in paths])
    assert batch["image"].meta["header"]["patient_id"] == ["7", ""]


def test_no_other_reader_gets_a_file_that_is_refused(tmp_path):
    with pytest.raises(UnreadableImage, match="blank"):
        loader()(save(image(TWELVE_BITS * 0), tmp_path))


def test_sample_files(real_data):
    pipeline, load, resize = transforms.xray_pipeline(224), loader(size=224), transforms.ResizeXray(224)
    for path in [*real_data.glob("dicom-cases/inputs/*"), *real_data.glob("dicom-real/*.dcm")]:
        try:
            expected = read_picture(path, 224)[0]
        except (NotAnImage, UnreadableImage) as refusal:
            with pytest.raises(type(refusal)):
                pipeline({"image": path})
        else:
            assert np.array_equal(pipeline({"image": path})["image"][0], expected), path.name
            assert np.array_equal(resize(load(path))[0], expected), path.name
