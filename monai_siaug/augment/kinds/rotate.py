"""A turn by a multiple of 90 degrees."""

import torch
from torch import Tensor

from monai_siaug.params.training import Views


def apply(images: Tensor, views: Views) -> Tensor:
    quarter, half = (torch.rand(2, len(images), 1, 1, 1, device=images.device) < 0.5).unbind()
    images = torch.where(quarter, images.rot90(1, (2, 3)), images)
    return torch.where(half, images.flip(2, 3), images)
