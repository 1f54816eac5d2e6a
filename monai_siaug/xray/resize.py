"""The one resize: each new pixel is the mean of the area that it covers.

The arithmetic is in integers, so every machine gives the same bytes.
"""

from itertools import pairwise

import numpy as np

_STEPS = 257  # per grey level, so that white is 65535
_TALLEST_NARROW_SUM = 2**32 // (255 * _STEPS)


def area_resize(codes: np.ndarray, table: np.ndarray, size: int) -> np.ndarray:
    """The picture `table[codes]` (0 to 1) squashed to uint8 [size, size], without building it."""
    rows, columns = codes.shape
    if rows == columns == size:
        return np.floor(table * 255 + 0.5).astype(np.uint8).take(codes)
    levels = np.rint(table * (255 * _STEPS)).astype(np.uint32 if rows < _TALLEST_NARROW_SUM else np.uint64)
    sums = _column_sums(_row_sums(codes, levels, size), size)
    weight = rows * columns * _STEPS
    return ((sums + weight // 2) // weight).astype(np.uint8)


def area_resize_greys(greys: np.ndarray, size: int) -> np.ndarray:
    """The same bytes, from a picture (0 to 1) that has been built."""
    if greys.shape == (size, size):
        return np.floor(greys * 255 + 0.5).astype(np.uint8)
    white = 255 * _STEPS
    return area_resize(np.rint(greys * white).astype(np.uint16), np.arange(white + 1) / white, size)


def _borders(length: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The old pixel in which each new border falls, and how many `size`ths of it lie before the border."""
    return np.divmod(np.arange(size + 1) * length, size)


def _row_sums(codes: np.ndarray, levels: np.ndarray, size: int) -> np.ndarray:
    """Looks up one band of rows at a time, which stays in the processor's cache."""
    whole, part = (border.tolist() for border in _borders(len(codes), size))
    sums = np.empty((size, codes.shape[1]), levels.dtype)
    for row, (top, bottom) in enumerate(pairwise(whole)):
        band = levels.take(codes[top : bottom + 1], mode="wrap")  # "wrap" is the quickest bounds check
        total = band[: bottom - top].sum(axis=0, dtype=levels.dtype)
        sums[row] = total * size + band[-1] * part[row + 1] - band[0] * part[row]
    return sums


def _column_sums(image: np.ndarray, size: int) -> np.ndarray:
    columns = image.shape[1]
    whole, part = _borders(columns, size)
    totals = np.add.reduceat(image, whole[:-1], axis=1, dtype=np.int64)
    totals[:, whole[:-1] == whole[1:]] = 0  # reduceat gives one element for an empty span
    cut = image[:, np.minimum(whole, columns - 1)].astype(np.int64) * part
    return totals * size + np.diff(cut, axis=1)
