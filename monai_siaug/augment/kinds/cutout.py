"""A black box."""

import torch
from torch import Tensor

from monai_siaug.augment.draws import box
from monai_siaug.params.training import Views


def apply(images: Tensor, views: Views) -> Tensor:
    left, top, width, height = (edge[:, None] for edge in box(images, (0.02, 0.33), (0.3, 3.3)))
    centres = (torch.arange(images.shape[-1], device=images.device) + 0.5) / images.shape[-1]
    columns = (centres >= left) & (centres < left + width)
    rows = (centres >= top) & (centres < top + height)
    return images.masked_fill(rows[:, None, :, None] & columns[:, None, None, :], 0)
