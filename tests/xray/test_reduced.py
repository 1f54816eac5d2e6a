import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from monai_siaug.xray import UnreadableImage, read_picture, read_xray
from monai_siaug.xray.reader import load_xray
from tests.xray.files import TWELVE_BITS, compressed, jpeg_2000, lut, save

WINDOW = {"WindowCenter": 2048, "WindowWidth": 4096}
SIZE = 32


def film(rows=301, columns=254):
    """Steep enough that a shift by half a stored pixel would show."""
    smooth = np.asarray(Image.fromarray(TWELVE_BITS.astype("f4")).resize((columns, rows)))
    down, across = np.mgrid[:rows, :columns]
    ribs = 900 * np.sin(down / 9) * np.sin(across / 11)
    return (1000 + smooth / 2 + ribs + np.random.default_rng(0).normal(0, 20, ribs.shape)).astype(np.uint16)


def by_pillow(stored, **options):
    Image.fromarray(stored).save(stream := io.BytesIO(), "JPEG2000", no_jp2=True, **options)
    return stream.getvalue()


def difference(path):
    return np.abs(read_picture(path, SIZE)[0] - read_xray(path).picture(SIZE).astype(float)).mean()


@pytest.mark.parametrize("shape", [(300, 253), (301, 254), (302, 255), (303, 256), (131, 150)])
@pytest.mark.parametrize("directions", [["L", "F"], ["H", "R"]])
def test_any_size_and_orientation(shape, directions, tmp_path):
    stored = film(*shape)
    dataset = compressed(jpeg_2000(stored), uid.JPEG2000, stored, PatientOrientation=directions, **WINDOW)
    path = save(dataset, tmp_path)
    assert load_xray(path, size=SIZE).codes.shape == (96, 96)
    assert difference(path) < 0.5
    assert np.array_equal(load_xray(path, 1, SIZE).codes, stored), "old models keep their pixels"


@pytest.mark.parametrize(
    ("encode", "offset", "tags"),
    [
        (lambda stored: jpeg_2000(stored, reversible=False, level=60), 0, WINDOW),
        (lambda stored: jpeg_2000(stored, wrapper="JP2"), 0, WINDOW),
        (lambda stored: by_pillow(stored, tile_size=(128, 128)), 0, WINDOW),
        (lambda stored: imagecodecs.htj2k_encode(stored, reversible=True), 0, WINDOW),
        (jpeg_2000, -2048, {"WindowCenter": 0, "WindowWidth": 4096}),
        (jpeg_2000, 0, {"VOILUTSequence": lut((np.linspace(0, 1, 4096) ** 1.5 * 65535).astype("<u2"))}),
    ],
    ids=["lossy", "JP2", "tiles", "HTJ2K", "signed", "VOI LUT"],
)
def test_kinds_of_stream(encode, offset, tags, tmp_path):
    stored = film().astype("i2") + offset if offset else film()
    path = save(compressed(encode(stored), uid.JPEG2000, stored, **tags), tmp_path)
    assert load_xray(path, size=SIZE).codes.shape in ((64, 64), (96, 96))
    assert difference(path) < 0.5


@pytest.mark.parametrize(
    ("encode", "tags"),
    [
        (jpeg_2000, {}),
        (jpeg_2000, {"WindowCenter": 2048, "WindowWidth": 200}),
        (jpeg_2000, {"WindowCenter": 9000, "WindowWidth": 4096}),
        (jpeg_2000, WINDOW | {"PixelRepresentation": 1}),
        (lambda stored: by_pillow(stored, num_resolutions=1), WINDOW),
    ],
    ids=["no window", "narrow window", "window misses", "sign differs", "no wavelet levels"],
)
def test_what_reducing_would_change_is_decoded_whole(encode, tags, tmp_path):
    assert difference(save(compressed(encode(film()), uid.JPEG2000, film(), **tags), tmp_path)) == 0


def test_a_short_stream_is_refused_although_the_coarse_part_is_there(tmp_path):
    stream = jpeg_2000(film())
    stream = stream[: len(stream) * 3 // 4] + b"\xff\xd9"
    with pytest.raises(UnreadableImage, match="truncated"):
        read_picture(save(compressed(stream, uid.JPEG2000, film(), **WINDOW), tmp_path), SIZE)


def test_vendor_file(real_data):
    path = real_data / "dicom-real/chest_j2k.dcm"
    assert load_xray(path, size=224).codes.shape == (448, 448)
    assert np.abs(read_picture(path, 224)[0] - read_xray(path).picture(224).astype(float)).mean() < 0.3
