import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

from monai_siaug.xray import Header, NotAnImage, UnreadableImage, read_header, read_picture, read_xray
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


@pytest.mark.parametrize("mode", ["L", "RGB", "P"])
@pytest.mark.parametrize("name", ["a.bmp", "a.tif"])
def test_eight_bit_tiff_and_bmp(name, mode, tmp_path):
    dim = PICTURE // 2 + 20
    Image.fromarray(dim).convert(mode).save(tmp_path / name)
    assert error(tmp_path / name, dim) < 0.01


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_tiff_as_libtiff_compresses_it(mode, compression, tmp_path):
    Image.fromarray(PICTURE).convert(mode).save(tmp_path / "a.tif", compression=compression)
    assert error(tmp_path / "a.tif") < (8 if compression == "jpeg" else 0.01)


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (TWELVE_BITS, {"byteorder": ">"}),
        (TWELVE_BITS, {"bigtiff": True, "tile": (16, 16)}),
        (4095 - TWELVE_BITS, {"photometric": "miniswhite"}),
        (255 - PICTURE, {"photometric": "miniswhite"}),
        (TWELVE_BITS.astype("i2") - 2000, {}),
        (TWELVE_BITS.astype("f4") / 4095, {}),
        (np.dstack([TWELVE_BITS] * 3), {"photometric": "rgb"}),
        (np.stack([TWELVE_BITS] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.dstack([*[PICTURE] * 3, np.full_like(PICTURE, 255)]), {"photometric": "rgb"}),
        (np.rot90(PICTURE), {"extratags": [(274, "H", 1, 6)]}),
    ],
)
def test_kinds_of_tiff(stored, options, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert error(tmp_path / "a.tif") < 0.1


def test_a_tiff_may_have_a_preview_but_no_second_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(PICTURE[::4, ::4], subfiletype=1)
        file.write(PICTURE)
    assert error(tmp_path / "a.tif") < 0.01
    tifffile.imwrite(tmp_path / "a.tif", PICTURE[::-1], append=True)
    with pytest.raises(UnreadableImage, match="several pages"):
        read_xray(tmp_path / "a.tif")


@pytest.mark.parametrize("levels", [(0, 255), (0, 1, 2, 3)])
def test_a_mask_is_no_picture_for_a_model(levels, tmp_path):
    Image.fromarray(np.uint8(levels)[PICTURE // (256 // len(levels))]).save(tmp_path / "a.png")
    with pytest.raises(NotAnImage, match="mask"):
        read_picture(tmp_path / "a.png", 32)
