"""Gaussian noise."""

import torch
from torch import Tensor

from monai_siaug.augment.draws import uniform
from monai_siaug.params.training import Views


def apply(images: Tensor, views: Views) -> Tensor:
    sigma = uniform(images, 0.01, 0.03)
    return (images + sigma[:, None, None, None] * torch.randn_like(images)).clamp(0, 1)
