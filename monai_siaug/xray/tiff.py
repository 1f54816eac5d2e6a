"""The samples of a TIFF file. Pillow cuts 16-bit colour short, and ignores the polarity of 16-bit grey."""

import math
from typing import BinaryIO

import numpy as np
import tifffile

from monai_siaug.xray.colour import flattened, luma
from monai_siaug.xray.errors import UnreadableImage
from monai_siaug.xray.grey import AS_STORED, Display
from monai_siaug.xray.limits import check_bytes, check_pixels
from monai_siaug.xray.orientation import UPRIGHT, turned_upright
from monai_siaug.xray.unwritten import check_written

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _YCBCR = 0, 1, 2, 3, 6
_UNCOMPRESSED, _JPEG = 1, 7
_PLAIN_ALPHA = 2
_MAX_PAGES = 16  # one picture and its previews


def read_tiff(stream: BinaryIO) -> tuple[np.ndarray, Display]:
    with tifffile.TiffFile(stream) as file:
        pages = [page.aspage() for page, _ in zip(file.pages, range(_MAX_PAGES), strict=False)]
        page, *others = [page for page in pages if not page.is_reduced and not page.is_mask] or pages
        if others or page.imagedepth > 1:
            raise UnreadableImage("several pages, so there is no single picture")
        check_pixels(page.imagelength, page.imagewidth)
        check_bytes(max(page.nbytes, math.prod(page.chunks) * page.bitspersample // 8))
        if not all(page.databytecounts):
            raise UnreadableImage("the file is truncated: part of its pixels was never written")
        samples = page.asarray(maxworkers=1)
        samples = np.moveaxis(samples, 0, -1) if page.axes == "SYX" else np.atleast_3d(samples)
        if page.compression == _UNCOMPRESSED:
            check_written(samples)
        grey = turned_upright(_grey(page, samples), page.tags.valueof("Orientation", UPRIGHT))
    shown_as_stored = grey.dtype == np.uint8 and (page.bitspersample == 8 or page.photometric == _PALETTE)
    return grey, Display(voi=AS_STORED.voi * shown_as_stored, inverse=page.photometric == _WHITE_IS_ZERO)


def _grey(page: tifffile.TiffPage, samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "b":
        samples = samples.astype(np.uint8)
    elif samples.dtype.kind == "f":
        low, high = float(samples.min()), float(samples.max())
        if not math.isfinite(high - low):
            raise UnreadableImage("some pixels are not numbers")
        samples = np.rint((samples - low) / (high - low or 1) * np.float32(65535)).astype(np.uint16)
    if page.photometric == _PALETTE and page.colormap is not None:
        brightness = luma(page.colormap.T)  # of 16 bits, except from some old writers
        return (brightness >> 8 if brightness.max() > 255 else brightness).astype(np.uint8)[samples[..., 0]]
    colour = page.photometric == _RGB or (page.photometric == _YCBCR and page.compression == _JPEG)
    if not colour and page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _YCBCR):
        raise UnreadableImage("unsupported pixels: the TIFF file is neither grey nor RGB")
    return flattened(samples[..., : (3 if colour else 1) + (page.extrasamples == (_PLAIN_ALPHA,))])
