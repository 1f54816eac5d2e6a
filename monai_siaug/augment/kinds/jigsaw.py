"""Shuffled tiles."""

import math

import torch
from torch import Tensor

from monai_siaug.augment.resize import resize
from monai_siaug.params.training import Views

PIECES = 4


def apply(images: Tensor, views: Views) -> Tensor:
    count, side = len(images), images.shape[-1]
    piece = math.ceil(side / PIECES)
    tiles = resize(images, piece * PIECES).reshape(count, PIECES, piece, PIECES, piece).transpose(2, 3)
    order = torch.rand(count, PIECES**2, device=images.device).argsort(1)
    shuffled = tiles.flatten(1, 2).take_along_dim(order[:, :, None, None], dim=1).view(tiles.shape)
    return resize(shuffled.transpose(2, 3).reshape(count, 1, piece * PIECES, -1), side)
