"""An image as stored codes and a table of what each code means.

Each step of the grey pipeline rewrites only the table, so the pixels are touched once, at the end.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monai_siaug.xray.errors import UnreadableImage
from monai_siaug.xray.grey import Display, Lut, Stretch, Window
from monai_siaug.xray.header import Header
from monai_siaug.xray.resize import area_resize

_ONE_GREY_LEVEL = 1 / 255
_GRID, _GREYS_OF_A_MASK = 32, 8


@dataclass(frozen=True, eq=False)
class Xray:
    codes: np.ndarray  # unsigned, rows x columns
    table: np.ndarray  # float64, the current value of each code
    content: np.ndarray  # bool per code: inside the range of the image, and not padding
    display: Display
    header: Header

    @cached_property
    def pixels(self) -> np.ndarray:
        """float32, rows x columns, 0 black to 1 white."""
        return self.table.astype(np.float32)[self.codes]

    @property
    def is_mask(self) -> bool:
        """Judged on a grid of stored values, of which any radiograph has dozens."""
        rows, columns = self.codes.shape
        grid = self.codes[:: max(1, rows // _GRID), :: max(1, columns // _GRID)]
        return min(rows, columns) >= _GRID and len(np.unique(grid)) <= _GREYS_OF_A_MASK

    def picture(self, size: int) -> np.ndarray:
        """uint8 [size, size]: what a model sees."""
        if self.table.min() < 0 or self.table.max() > 1:
            raise ValueError("Apply the VOI step before resizing: these values are not grey levels yet.")
        return area_resize(self.codes, self.table, size)


def stored_xray(stored: np.ndarray, extremes: tuple[int, int], display: Display, header: Header) -> Xray:
    """The start of the pipeline, from integer pixels and the lowest and highest of them."""
    low, high = extremes
    if stored.dtype.kind == "u" and stored.itemsize <= 2:
        codes, table, lowest_code = stored, np.arange(high + 1.0), low
    else:
        # Values that span more than 16 bits lose their lowest bits, far below one grey level.
        shift = max(0, (high - low).bit_length() - 16)
        offsets = (stored - low).view(f"u{stored.itemsize}")
        codes = (offsets >> shift if shift else offsets).astype(np.uint16, copy=False)
        table, lowest_code = low + np.arange(((high - low) >> shift) + 1.0) * 2**shift, 0
    content = np.arange(len(table)) >= lowest_code
    if display.padding:
        content &= (table < display.padding[0]) | (table > display.padding[1])
        content = _trimmed(content, codes, lowest_code)
    if content.sum() < 2:
        raise UnreadableImage("the image is blank: every pixel has the same value")
    return Xray(codes, table, content, display, header)


def _trimmed(content: np.ndarray, codes: np.ndarray, lowest_code: int) -> np.ndarray:
    """Where padding is the lowest or highest value, drop the unused codes between it and the picture."""
    if not content.any() or (content[lowest_code] and content[-1]):
        return content
    first, last = np.flatnonzero(content)[[0, -1]].astype(np.uint16)
    # Unsigned differences wrap round, which sends the padding to the far end.
    low, high = int(first) + int((codes - first).min()), int(last) - int((last - codes).min())
    every_code = np.arange(len(content))
    return content & (every_code >= low) & (every_code <= high)


def apply_modality_lut(xray: Xray) -> Xray:
    return replace(xray, table=xray.display.modality(xray.table))


def chosen_voi(xray: Xray) -> Lut | Window | Stretch:
    """The first VOI LUT or window that shows anything; failing that, the range of the data."""
    values = xray.table[xray.content]
    for voi in xray.display.voi:
        if np.ptp(voi(values)) > _ONE_GREY_LEVEL / 2:
            return voi
    low, high = float(values.min()), float(values.max())
    if not 0 < high - low < np.inf:
        raise UnreadableImage("the image is blank after its Modality LUT")
    return Stretch(low, high)


def apply_voi(xray: Xray) -> Xray:
    return replace(xray, table=chosen_voi(xray)(xray.table))


def apply_polarity(xray: Xray) -> Xray:
    return replace(xray, table=xray.display.polarised(xray.table))
