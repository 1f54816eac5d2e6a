"""Decoding JPEG 2000 at a half or a quarter of its resolution, which skips most of the coded data."""

import io

import numpy as np
from PIL import Image, Jpeg2KImagePlugin

from monai_siaug.xray.image import Xray

# Together these keep the model's picture within half a grey level, on average, of the full decoding's.
_MOST_HALVINGS = 2
_LEAST_PIXELS_PER_NEW_PIXEL = 1.75  # along each side
_MOST_GREY_LEVELS_PER_VALUE = 0.4  # the wavelet's rounding adds up to one stored value
_CODING_STYLE, _WAVELET = b"\xff\x52", 13  # a marker, and the offset from it (ISO 15444-1 A.6.1)


def decode_reduced(stream: bytes, size: int, bits: int, signed: bool) -> np.ndarray | None:
    """A grey picture of 9 to 16 bits, squashed to a small multiple of `size`. None if that cannot be done."""
    try:
        image = Jpeg2KImagePlugin.Jpeg2KImageFile(io.BytesIO(stream))
        columns, rows = image.size
        spare = min(rows, columns) / (_LEAST_PIXELS_PER_NEW_PIXEL * size)
        if (halvings := min(int(spare).bit_length() - 1, _MOST_HALVINGS)) < 1:
            return None
        step = 2**halvings
        # The codec rounds a reduced size up, and Pillow to the nearest.
        image._size = (columns + -columns % step, rows + -rows % step)
        image.reduce = halvings
        image.load()
    except OSError, SyntaxError, ValueError:  # too few wavelet levels, or damage
        return None
    coarse = np.pad(np.asarray(image) >> (16 - bits), (0, 1), "edge").astype(np.float32)
    # Each coarse sample lies on the first pixel of its block, not in the middle.
    shift = (step - 1) / (2 * step)
    area = (shift, shift, shift + columns / step, shift + rows / step)
    # The lossless wavelet's coarse picture is slightly sharpened and the lossy one's is not.
    lossless = stream[stream.index(_CODING_STYLE) + _WAVELET] == 1
    multiple, kernel = (3, Image.Resampling.BILINEAR) if lossless else (2, Image.Resampling.BICUBIC)
    aligned = Image.fromarray(coarse).resize((multiple * size, multiple * size), kernel, area)
    values = np.rint(np.asarray(aligned)).clip(0, 2**bits - 1).astype(np.uint16)
    return (values - 2 ** (bits - 1)).view(np.int16) if signed else values  # Pillow has no negative values


def shows_the_same(xray: Xray) -> bool:
    """Whether the first VOI of this reduced image shows it, and gently enough to hide the rounding.

    Without one the range of the data would decide, and that shrinks along with the noise.
    """
    greys = 255 * xray.display.voi[0](xray.display.modality(xray.table[xray.content]))
    changing = np.abs(np.diff(greys))[(greys[1:] > greys.min()) & (greys[1:] < greys.max())]
    return bool(np.ptp(greys) > 1 and changing.size and changing.mean() <= _MOST_GREY_LEVELS_PER_VALUE)
