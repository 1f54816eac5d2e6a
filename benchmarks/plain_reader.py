"""The baseline reader: the usual recipe, with pydicom's own functions and Pillow's box filter.

pydicom decodes 12-bit lossless JPEG only with a GPL plug-in, which this project does not depend on.
For that row, install it by hand: pip install pylibjpeg pylibjpeg-libjpeg
"""

from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom.pixels import apply_modality_lut, apply_voi_lut


def read_plain(path: Path, size: int) -> np.ndarray:
    """uint8 [size, size]."""
    dataset = pydicom.dcmread(path)
    values = apply_voi_lut(apply_modality_lut(dataset.pixel_array, dataset), dataset)
    small = np.asarray(Image.fromarray(values.astype(np.float32)).resize((size, size), Image.Resampling.BOX))
    low, high = values.min(), values.max()
    grey = (small - low) / (high - low)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        grey = 1 - grey
    return np.rint(grey * 255).astype(np.uint8)
