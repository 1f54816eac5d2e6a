"""Augmentations that change grey values, through Kornia, with each image's own parameters."""

import torch
from kornia import contrib, enhance, filters
from torch import Tensor

from monai_siaug.augment.draws import uniform

KERNEL = 23


def distort(images: Tensor, strength: float) -> Tensor:
    brightness, contrast = (uniform(images, 1 - strength, 1 + strength) for _ in range(2))
    return enhance.adjust_contrast_with_mean_subtraction(
        enhance.adjust_brightness_accumulative(images, brightness), contrast
    )


def blur(images: Tensor) -> Tensor:
    sigma = uniform(images, 0.1, 2.0)
    kernel = filters.get_gaussian_kernel1d(KERNEL, sigma[:, None])
    return filters.filter2d_separable(images, kernel, kernel).clamp(0, 1)


def noise(images: Tensor) -> Tensor:
    sigma = uniform(images, 0.01, 0.03)
    return (images + sigma[:, None, None, None] * torch.randn_like(images)).clamp(0, 1)


def sobel(images: Tensor) -> Tensor:
    return filters.sobel(images)


def motion_blur(images: Tensor) -> Tensor:
    return filters.motion_blur(images, KERNEL, uniform(images, 0, 360), uniform(images, -1, 1)).clamp(0, 1)


def plasma(images: Tensor) -> Tensor:
    """Add a fractal field of brightness."""
    count, _, rows, columns = images.shape
    field = contrib.diamond_square(
        (count, 1, rows, columns),
        roughness=uniform(images, 0.1, 0.7),
        random_scale=torch.ones(count, device=images.device),
        device=images.device,
        dtype=images.dtype,
    )
    return (images + (2 * field - 1) * uniform(images)[:, None, None, None]).clamp(0, 1)
