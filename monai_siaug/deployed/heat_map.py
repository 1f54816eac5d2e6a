"""A class activation map painted over the picture that the model saw."""

import numpy as np
from PIL import Image

STRONGEST_TINT = 0.55  # the anatomy stays visible under the peak


def paint_heat_map(picture: np.ndarray, activation_map: np.ndarray) -> Image.Image:
    """Tint the evidence for a label from red to yellow, relative to this map's own peak."""
    # A map holds local logits, which for a rare finding stay below zero even where the finding is.
    activation_map = activation_map - min(activation_map.mean(), 0)
    rows, columns = picture.shape
    enlarged = Image.fromarray(activation_map.astype(np.float32)).resize(
        (columns, rows), Image.Resampling.BICUBIC
    )
    heat = np.asarray(enlarged).clip(min=0)
    heat = heat / heat.max() if activation_map.max() > 0 and heat.any() else np.zeros_like(heat)
    colour = 255 * np.stack([np.ones_like(heat), heat**2, np.zeros_like(heat)], axis=-1)
    tint = STRONGEST_TINT * heat[..., None]
    return Image.fromarray(np.rint((1 - tint) * picture[..., None] + tint * colour).astype(np.uint8))
