"""A PNG, JPEG, TIFF or BMP file at the start of the grey pipeline."""

import io
from collections.abc import Callable
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin

from monai_siaug.xray.codestreams import check_jpeg_ends, check_jpeg_is_whole
from monai_siaug.xray.colour import flattened
from monai_siaug.xray.errors import UnreadableImage
from monai_siaug.xray.grey import AS_STORED, Display
from monai_siaug.xray.header import Header
from monai_siaug.xray.image import Xray, stored_xray
from monai_siaug.xray.limits import check_bytes, check_pixels
from monai_siaug.xray.orientation import turned_upright
from monai_siaug.xray.unwritten import check_written

# Opened by class, since Image.open has a size limit of its own that would answer before ours.
_OPENERS: dict[str, Callable[[BinaryIO], Image.Image]] = {
    "PNG": PngImagePlugin.PngImageFile,
    "JPEG": JpegImagePlugin.JpegImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
}
_PNG_BIT_DEPTH = 24  # offset in the file
_PIXELS_AT_ONCE = 2**22


def load_bitmap(stream: BinaryIO, kind: str) -> Xray:
    check_bytes(stream.seek(0, io.SEEK_END))
    stream.seek(0)
    if kind == "TIFF":
        from monai_siaug.xray.tiff import read_tiff  # its library is slow to import, and seldom needed

        stored, display = read_tiff(stream)
    else:
        stored, display = _read_with_pillow(stream.read(), kind)
    return stored_xray(stored, (int(stored.min()), int(stored.max())), display, Header())


def _read_with_pillow(data: bytes, kind: str) -> tuple[np.ndarray, Display]:
    image = _OPENERS[kind](io.BytesIO(data))
    check_pixels(image.height, image.width)
    # Both decoders would take the zeros of an unfinished copy for coded pixels.
    if kind == "JPEG" and data.endswith(bytes(8)):
        check_jpeg_ends(data)
    elif kind == "PNG":
        _OPENERS[kind](io.BytesIO(data)).verify()
        if (frames := getattr(image, "n_frames", 1)) > 1:
            raise UnreadableImage(f"{frames} frames, so there is no single picture")
    if kind == "PNG" and data[_PNG_BIT_DEPTH] == 16:
        # Pillow would cut colour down to 8 bits. The data often fills only 10 to 14, so its range is used.
        check_bytes(2 * image.height * image.width * len(image.getbands()))
        stored, display = flattened(np.atleast_3d(imagecodecs.png_decode(data))), Display()
    else:
        stored, display = _eight_bits(image), AS_STORED
    if kind == "JPEG":
        check_jpeg_is_whole(data, stored)
    elif kind == "BMP":
        check_written(stored[::-1])  # the bottom row comes first
    return turned_upright(stored, _orientation(image, data)), display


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
    grey, rows = np.empty(image.size[::-1], np.uint8), _PIXELS_AT_ONCE // image.width
    for top in range(0, image.height, rows):  # in bands, since each step makes a copy in four channels
        band = image.crop((0, top, image.width, min(top + rows, image.height))).convert("RGBA")
        grey[top : top + rows] = Image.alpha_composite(Image.new("RGBA", band.size, "black"), band).convert(
            "L"
        )
    return grey
