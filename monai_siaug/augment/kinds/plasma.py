"""An added fractal field of brightness."""

import torch
from kornia import contrib
from torch import Tensor

from monai_siaug.augment.draws import uniform
from monai_siaug.params.training import Views


def apply(images: Tensor, views: Views) -> Tensor:
    count, _, rows, columns = images.shape
    field = contrib.diamond_square(
        (count, 1, rows, columns),
        roughness=uniform(images, 0.1, 0.7),
        random_scale=torch.ones(count, device=images.device),
        device=images.device,
        dtype=images.dtype,
    )
    return (images + (2 * field - 1) * uniform(images)[:, None, None, None]).clamp(0, 1)
