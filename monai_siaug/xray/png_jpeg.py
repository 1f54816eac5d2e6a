"""A PNG or JPEG file at the start of the grey pipeline."""

import io
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin

from monai_siaug.xray.codestreams import check_jpeg_is_whole
from monai_siaug.xray.colour import luma
from monai_siaug.xray.errors import UnreadableImage
from monai_siaug.xray.grey import AS_STORED, Display
from monai_siaug.xray.header import Header
from monai_siaug.xray.image import Xray, stored_xray
from monai_siaug.xray.limits import check_bytes, check_pixels
from monai_siaug.xray.orientation import turned_upright

# Opened by class, since Image.open has a size limit of its own that would answer before ours.
_OPENERS = {"PNG": PngImagePlugin.PngImageFile, "JPEG": JpegImagePlugin.JpegImageFile}
_PNG_BIT_DEPTH = 24  # offset in the file


def load_png_or_jpeg(stream: BinaryIO, kind: str) -> Xray:
    check_bytes(stream.seek(0, io.SEEK_END))
    stream.seek(0)
    data = stream.read()
    image = _OPENERS[kind](io.BytesIO(data))
    check_pixels(image.height, image.width)
    if kind == "PNG" and (frames := getattr(image, "n_frames", 1)) > 1:
        raise UnreadableImage(f"{frames} frames, so there is no single picture")
    if kind == "PNG" and data[_PNG_BIT_DEPTH] == 16:
        # The data often fills only 10 to 14 of the bits, so it is scaled to its range.
        stored, display = _deep_png(data), Display()
    else:
        stored, display = _eight_bits(image), AS_STORED
    if kind == "JPEG":
        check_jpeg_is_whole(data, stored)
    stored = turned_upright(stored, _orientation(image, data))
    return stored_xray(stored, (int(stored.min()), int(stored.max())), display, Header())


def _orientation(image: Image.Image, data: bytes) -> int:
    try:
        # Pillow's PNG class would decode every pixel again to look for EXIF data behind them.
        exif = image.getexif() if b"eXIf" in data else Image.Image.getexif(image)
    except SyntaxError:  # damaged EXIF data; viewers show the picture as it is stored
        return 1
    return exif.get(ExifTags.Base.Orientation, 1)


def _eight_bits(image: Image.Image) -> np.ndarray:
    if not image.has_transparency_data:
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    black = Image.new("RGBA", image.size, "black")
    return np.asarray(Image.alpha_composite(black, image.convert("RGBA")).convert("L"))


def _deep_png(data: bytes) -> np.ndarray:
    """Pillow would cut 16-bit colour down to 8 bits."""
    samples = np.atleast_3d(imagecodecs.png_decode(data))
    grey = luma(samples) if samples.shape[2] >= 3 else samples[..., 0]
    if samples.shape[2] in (2, 4):
        return (grey * samples[..., -1].astype(np.uint32) // 65535).astype(np.uint16)
    return grey
