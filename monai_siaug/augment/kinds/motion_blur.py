"""A smear along a line."""

from kornia import filters
from torch import Tensor

from monai_siaug.augment.draws import uniform
from monai_siaug.params.training import Views

KERNEL = 23


def apply(images: Tensor, views: Views) -> Tensor:
    return filters.motion_blur(images, KERNEL, uniform(images, 0, 360), uniform(images, -1, 1)).clamp(0, 1)
