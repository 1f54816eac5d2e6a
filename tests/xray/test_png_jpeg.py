import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from monai_siaug.xray import Header, UnreadableImage, read_header, read_xray
from tests.xray.files import PICTURE, TWELVE_BITS, error


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P"])
def test_eight_bits_are_shown_as_stored(mode, tmp_path):
    dim = PICTURE // 2 + 20
    Image.fromarray(dim).convert(mode).save(tmp_path / "a.png")
    assert error(tmp_path / "a.png", dim) < 0.01
    assert read_header(tmp_path / "a.png") == Header()


def test_palette_is_looked_up(tmp_path):
    picture = Image.fromarray(255 - PICTURE)
    picture.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    picture.save(tmp_path / "a.png")
    assert error(tmp_path / "a.png") < 0.01


@pytest.mark.parametrize("colour", [1, 3])
@pytest.mark.parametrize("stored", [PICTURE, TWELVE_BITS], ids=["8 bits", "12 in 16 bits"])
def test_transparent_is_black(stored, colour, tmp_path):
    alpha = np.full_like(stored, np.iinfo(stored.dtype).max)
    alpha[:5] = 0
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.dstack([*[stored] * colour, alpha])))
    assert error(tmp_path / "a.png", PICTURE * (alpha > 0)) < 0.1


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_exif_orientation(name, orientation, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PICTURE).save(tmp_path / name, exif=exif)
    assert error(tmp_path / name, np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / name)))) < 0.01


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_damaged_exif_is_ignored(name, tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / name, exif=b"Exif\0\0not a TIFF header", quality=98)
    assert error(tmp_path / name) < 3


@pytest.mark.parametrize(("mode", "options"), [("RGB", {"progressive": True}), ("CMYK", {})])
def test_jpeg_under_another_name(mode, options, tmp_path):
    Image.fromarray(PICTURE).convert(mode).save(tmp_path / "a.png", "JPEG", quality=98, **options)
    assert error(tmp_path / "a.png") < 3


def test_short_jpeg_with_an_end_marker(tmp_path):
    Image.fromarray(PICTURE).save(path := tmp_path / "a.jpg", quality=98)
    path.write_bytes(path.read_bytes()[:-200] + b"\xff\xd9")
    with pytest.raises(UnreadableImage, match="truncated"):
        read_xray(path)
