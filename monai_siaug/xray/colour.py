"""Colour captures of a radiograph, reduced to their brightness."""

import numpy as np

_BT601 = (19595, 38470, 7471)  # in 65536ths, as Pillow has them


def luma(rgb: np.ndarray) -> np.ndarray:
    """Of unsigned samples [..., 3]. Equal channels give that same value."""
    wide = np.uint32 if rgb.itemsize <= 2 else np.uint64
    total = np.full(rgb.shape[:-1], 2**15, wide)
    for channel, weight in enumerate(_BT601):
        total += rgb[..., channel] * wide(weight)
    total >>= 16
    return total.astype(rgb.dtype)


def flattened(samples: np.ndarray) -> np.ndarray:
    """Grey or RGB samples [rows, columns, 1 to 4] as grey. What is transparent becomes black."""
    grey = luma(samples) if samples.shape[2] >= 3 else samples[..., 0]
    if samples.shape[2] in (2, 4):
        weighted: np.ndarray = samples[..., -1].astype(np.uint32 if samples.itemsize <= 2 else np.uint64)
        weighted *= grey
        weighted //= np.iinfo(samples.dtype).max
        return weighted.astype(samples.dtype)
    return grey
