"""The normalised gradient magnitude."""

from kornia import filters
from torch import Tensor

from monai_siaug.params.training import Views


def apply(images: Tensor, views: Views) -> Tensor:
    return filters.sobel(images)
