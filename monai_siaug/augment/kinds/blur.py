"""Gaussian blur."""

from kornia import filters
from torch import Tensor

from monai_siaug.augment.draws import uniform
from monai_siaug.params.training import Views

KERNEL = 23


def apply(images: Tensor, views: Views) -> Tensor:
    sigma = uniform(images, 0.1, 2.0)
    kernel = filters.get_gaussian_kernel1d(KERNEL, sigma[:, None])
    return filters.filter2d_separable(images, kernel, kernel).clamp(0, 1)
