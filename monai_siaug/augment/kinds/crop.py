"""A random resized crop."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from monai_siaug.augment.draws import box, uniform
from monai_siaug.params.training import Views


def crop(images: Tensor, area: tuple[float, float], size: int, degrees: float = 0) -> Tensor:
    """Crop, tilt and resize in one resampling, which Kornia's classes would do in several."""
    left, top, width, height = box(images, area, (3 / 4, 4 / 3))
    angle = uniform(images, -1, 1) * math.radians(degrees)
    cos, sin = angle.cos(), angle.sin()
    affine = [
        width * cos,
        -height * sin,
        2 * left + width - 1,
        width * sin,
        height * cos,
        2 * top + height - 1,
    ]
    per_x, per_y, centre = torch.stack(affine, dim=1).view(-1, 1, 1, 2, 3).unbind(-1)
    # Broadcast sums: affine_grid's matrix product is slower, and TF32 would round its coordinates.
    steps = torch.linspace(1 / size - 1, 1 - 1 / size, size, device=images.device)
    grid = steps[:, None] * per_x + (steps[:, None, None] * per_y + centre)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def apply(images: Tensor, views: Views) -> Tensor:
    return crop(images, views.crop_area, views.size or images.shape[-1])
