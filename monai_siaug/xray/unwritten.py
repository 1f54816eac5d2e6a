"""Uncompressed pixels whose end is still the zeros with which a copying program reserved the space."""

import numpy as np

from monai_siaug.xray.errors import UnreadableImage

_ROWS_COMPARED = 4
_LEAST_STEP = 16  # pixels


def check_written(rows: np.ndarray) -> None:
    """Refuse rows, in the file's order, that break off in the middle of one and are zero from there on.

    Collimation and padding are zero too, but their edges are straight or change little by little.
    A break at the very end of a row looks like them, and is left to the picture check.
    """
    rows = rows.reshape(len(rows), -1)
    if rows[-1].any():
        return
    used = np.flatnonzero(rows.any(axis=1))
    if len(used) <= _ROWS_COMPARED:
        return
    last = rows[used[-1] - _ROWS_COMPARED : used[-1] + 1].astype(float)
    *above, end = last.shape[1] - (last[:, ::-1] != 0).argmax(axis=1)
    if np.ptp(above) > 1 or above[-1] - end < _LEAST_STEP or np.count_nonzero(last) < last.size / 2:
        return
    # An edge that fades is darker row by row, and a dark corner is nearly zero anyway.
    kept, lost = last[:, :end].mean(axis=1), last[:-1, end : end + _LEAST_STEP].mean(axis=1)
    if kept[-1] > 0.9 * kept[:-1].max() and lost[-1] > max(0.9 * lost.max(), 0.1 * rows.max()):
        raise UnreadableImage("the file is truncated: its pixels break off, and only zeros follow")
