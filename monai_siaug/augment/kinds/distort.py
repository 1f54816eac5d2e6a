"""Brightness, then contrast about the image's mean."""

from kornia import enhance
from torch import Tensor

from monai_siaug.augment.draws import uniform
from monai_siaug.params.training import Views


def distort(images: Tensor, strength: float) -> Tensor:
    brightness, contrast = (uniform(images, 1 - strength, 1 + strength) for _ in range(2))
    return enhance.adjust_contrast_with_mean_subtraction(
        enhance.adjust_brightness_accumulative(images, brightness), contrast
    )


def apply(images: Tensor, views: Views) -> Tensor:
    return distort(images, views.distortion)
