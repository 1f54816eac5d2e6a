"""Colour captures of a radiograph, reduced to their brightness."""

import numpy as np

_BT601 = (19595, 38470, 7471)  # in 65536ths, as Pillow has them


def luma(rgb: np.ndarray) -> np.ndarray:
    """Of unsigned samples [..., 3]. Equal channels give that same value."""
    wide = np.uint32 if rgb.itemsize <= 2 else np.uint64
    red, green, blue = (rgb[..., channel] * wide(weight) for channel, weight in enumerate(_BT601))
    return ((red + green + blue + 2**15) >> 16).astype(rgb.dtype)
