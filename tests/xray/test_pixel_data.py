import shutil
import subprocess
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmwrite, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from monai_siaug.xray import UnreadableImage, read_xray
from tests.xray.files import (
    PICTURE,
    TWELVE_BITS,
    compressed,
    error,
    image,
    jpeg_2000,
    lossless_jpeg,
    run_length,
    save,
)

WINDOW = {"BitsStored": 12, "WindowCenter": 2048, "WindowWidth": 4096}
SIGNED = TWELVE_BITS.astype(np.int16) - 2048
SIGNED_WINDOW = {**WINDOW, "WindowCenter": 0}
COMPLEMENT = SIGNED.view(np.uint16) & 0xFFF
RGB = np.stack([PICTURE, PICTURE // 2, 255 - PICTURE], axis=-1)
YBR = convert_color_space(RGB, "RGB", "YBR_FULL")
BRIGHTNESS = np.asarray(Image.fromarray(RGB).convert("L"))


def rle(stored, **tags):
    dataset = image(stored, **tags)
    dataset.compress(uid.RLELossless, encoding_plugin="pydicom")
    return dataset


def palette():
    dataset = image(PICTURE, PhotometricInterpretation="PALETTE COLOR")
    ramp = np.arange(256)
    for colour, entries in {"Red": ramp, "Green": ramp // 2, "Blue": 255 - ramp}.items():
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", (entries * 257).astype("<u2").tobytes())
    return dataset


def shared_chroma():
    pairs = YBR.reshape(-1, 6)[:, [0, 3, 1, 2]]
    return image(YBR, PhotometricInterpretation="YBR_FULL_422", PixelData=pairs.tobytes())


def big_endian_bytes():
    dataset = image(PICTURE, uid.ExplicitVRBigEndian)
    dataset.add_new("PixelData", "OW", PICTURE.view("u2").byteswap().tobytes())
    return dataset


def colour_jpeg(photometric, **options):
    stream = imagecodecs.jpeg8_encode(RGB, level=98, **options)
    return compressed(stream, uid.JPEGBaseline8Bit, RGB, PhotometricInterpretation=photometric)


def twelve(stream, syntax, **tags):
    return compressed(stream, syntax, **WINDOW, **tags)


LOSSLESS = {
    "implicit": lambda: image(syntax=uid.ImplicitVRLittleEndian, **WINDOW),
    "big endian": lambda: image(TWELVE_BITS.astype(">u2"), uid.ExplicitVRBigEndian, **WINDOW),
    "big endian bytes in words": big_endian_bytes,
    "identical frames": lambda: image(NumberOfFrames=2, PixelData=TWELVE_BITS.tobytes() * 2),
    "spare bytes": lambda: image(PixelData=TWELVE_BITS.tobytes() + bytes(10)),
    "encapsulated uncompressed": lambda: twelve(TWELVE_BITS.tobytes(), "1.2.840.10008.1.2.1.98"),
    "deflated frame": lambda: twelve(zlib.compress(TWELVE_BITS, wbits=-15), "1.2.840.10008.1.2.8.1"),
    "RLE": lambda: rle(TWELVE_BITS, **WINDOW),
    "RLE with a pad byte": lambda: compressed(
        run_length(imagecodecs.packbits_encode(PICTURE) + b"\0"), uid.RLELossless, PICTURE
    ),
    "RLE signed": lambda: rle(SIGNED, **SIGNED_WINDOW),
    "JPEG predictor 6": lambda: twelve(lossless_jpeg(predictor=6), uid.JPEGLossless),
    "JPEG in fragments": lambda: twelve(lossless_jpeg(), uid.JPEGLosslessSV1, fragments=5),
    "JPEG with trailing bytes": lambda: twelve(lossless_jpeg() + b"\xff\0\0", uid.JPEGLosslessSV1),
    "JPEG with an overlay bit": lambda: twelve(lossless_jpeg(TWELVE_BITS | 0x8000, 16), uid.JPEGLosslessSV1),
    "JPEG with high bit 15": lambda: twelve(
        lossless_jpeg(TWELVE_BITS << 4, 16), uid.JPEGLossless, HighBit=15
    ),
    "JPEG signed": lambda: compressed(lossless_jpeg(COMPLEMENT), uid.JPEGLossless, SIGNED, **SIGNED_WINDOW),
    "JPEG-LS": lambda: twelve(imagecodecs.jpegls_encode(TWELVE_BITS), uid.JPEGLSLossless),
    "JPEG 2000": lambda: twelve(jpeg_2000(), uid.JPEG2000Lossless),
    "JPEG 2000 in a JP2 box": lambda: twelve(jpeg_2000(wrapper="JP2"), uid.JPEG2000Lossless),
    "JPEG 2000 signed": lambda: compressed(jpeg_2000(SIGNED), uid.JPEG2000, SIGNED, **SIGNED_WINDOW),
    "JPEG 2000 sign lost": lambda: compressed(jpeg_2000(COMPLEMENT), uid.JPEG2000, SIGNED, **SIGNED_WINDOW),
    "JPEG 2000 called JPEG": lambda: twelve(jpeg_2000(), uid.JPEGLosslessSV1),
    "HTJ2K": lambda: twelve(imagecodecs.htj2k_encode(TWELVE_BITS, reversible=True), uid.HTJ2KLossless),
    "JPEG XL": lambda: twelve(
        imagecodecs.jpegxl_encode(TWELVE_BITS, lossless=True, bitspersample=12), "1.2.840.10008.1.2.4.110"
    ),
}
COLOUR = {
    "RGB": lambda: image(RGB, WindowCenter=10, WindowWidth=5),
    "planar": lambda: image(RGB, PlanarConfiguration=1, PixelData=np.moveaxis(RGB, -1, 0).tobytes()),
    "16-bit RGB": lambda: image(RGB.astype("<u2") * 257),
    "32-bit RGB": lambda: image(RGB.astype("<u4") * 0x01010101),
    "YBR": lambda: image(YBR, PhotometricInterpretation="YBR_FULL"),
    "YBR 422": shared_chroma,
    "palette": palette,
    "RLE": lambda: rle(RGB),
    "JPEG YBR": lambda: colour_jpeg("YBR_FULL_422"),
    "JPEG RGB": lambda: colour_jpeg("RGB", colorspace="RGB", outcolorspace="RGB"),
    "JFIF called RGB": lambda: colour_jpeg("RGB"),
    "JPEG-LS": lambda: compressed(imagecodecs.jpegls_encode(RGB), uid.JPEGLSLossless, RGB),
    "JPEG 2000": lambda: compressed(
        jpeg_2000(RGB, 8), uid.JPEG2000, RGB, PhotometricInterpretation="YBR_RCT"
    ),
}


@pytest.mark.parametrize("case", LOSSLESS)
def test_lossless(case, tmp_path):
    assert error(save(LOSSLESS[case](), tmp_path)) < 0.1


@pytest.mark.parametrize("case", COLOUR)
def test_colour_gives_its_brightness(case, tmp_path):
    assert error(save(COLOUR[case](), tmp_path), BRIGHTNESS) < 2.1


def test_lossy_overshoot_stays_white(tmp_path):
    edges = np.where(PICTURE > 100, 1023, 0).astype(np.uint16)
    stream = imagecodecs.jpeg8_encode(edges, level=90, bitspersample=12)
    assert imagecodecs.jpeg8_decode(stream).max() > 1023
    dataset = compressed(stream, uid.JPEGExtended12Bit, BitsStored=10, WindowCenter=512, WindowWidth=1024)
    assert error(save(dataset, tmp_path), 255 * (PICTURE > 100)) < 15


def test_picture_may_end_in_middle_grey(tmp_path):
    stored = np.vstack([TWELVE_BITS, np.full((8, 48), 2048, np.uint16)])
    dataset = compressed(lossless_jpeg(stored), uid.JPEGLosslessSV1, stored, **WINDOW)
    assert error(save(dataset, tmp_path), stored * (255 / 4095)) < 0.1


def test_different_compressed_frames(tmp_path):
    dataset = twelve(lossless_jpeg(), uid.JPEGLossless, NumberOfFrames=2)
    dataset.PixelData = encapsulate([lossless_jpeg(), lossless_jpeg(TWELVE_BITS // 2)])
    with pytest.raises(UnreadableImage, match="2 different frames"):
        read_xray(save(dataset, tmp_path))


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian]
)
def test_bare_data_set(syntax, tmp_path):
    dataset = image(TWELVE_BITS.astype("<u2" if syntax.is_little_endian else ">u2"))
    del dataset.file_meta
    dcmwrite(
        tmp_path / "IM1", dataset, implicit_vr=syntax.is_implicit_VR, little_endian=syntax.is_little_endian
    )
    assert error(tmp_path / "IM1") < 0.1


@pytest.mark.parametrize("cut", [128, 132])
def test_no_preamble(cut, tmp_path):
    path = save(image(), tmp_path, "1.2.840.99")
    path.write_bytes(path.read_bytes()[cut:])
    assert error(path) < 0.1


@pytest.mark.skipif(not shutil.which("dcmcjpeg"), reason="dcmtk is not installed")
@pytest.mark.parametrize(
    "command",
    ["dcmconv +tb", "dcmconv +td", "dcmcrle", "dcmcjpeg +e1 +fs 1", "dcmcjpeg +el +sv 7", "dcmcjpeg +ee",
     "dcmcjpeg +eb", "dcmcjpeg +ep", "dcmcjpls", "dcmcjpls +en"],
)  # fmt: skip
def test_agrees_with_dcmtk(command, tmp_path):
    source = save(image(**WINDOW, PhotometricInterpretation="MONOCHROME1"), tmp_path)
    subprocess.run([*command.split(), source, tmp_path / "coded.dcm"], check=True)
    shown = tmp_path / "shown.pgm"
    subprocess.run(["dcm2pnm", "+Wi", "1", source, shown], check=True)
    assert error(tmp_path / "coded.dcm", np.asarray(Image.open(shown))) < 4
