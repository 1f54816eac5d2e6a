"""Resizing square images, [n, 1, side, side]."""

from torch import Tensor
from torch.nn import functional as F


def resize(images: Tensor, size: int) -> Tensor:
    return (
        images if images.shape[-1] == size else F.interpolate(images, size, mode="bilinear", antialias=True)
    )
