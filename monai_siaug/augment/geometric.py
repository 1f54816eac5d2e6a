"""Augmentations that move pixels. Images are square, [n, 1, side, side], from 0 to 1."""

import math

import torch
from kornia.geometry.transform import get_tps_transform, warp_points_tps
from torch import Tensor
from torch.nn import functional as F

from monai_siaug.augment.draws import box, uniform

SPLINE_LATTICE = 33


def resize(images: Tensor, size: int) -> Tensor:
    return (
        images if images.shape[-1] == size else F.interpolate(images, size, mode="bilinear", antialias=True)
    )


def crop(images: Tensor, area: tuple[float, float], size: int, degrees: float = 0) -> Tensor:
    """Crop, tilt and resize in one resampling, which Kornia's classes would do in several."""
    left, top, width, height = box(images, area, (3 / 4, 4 / 3))
    angle = uniform(images, -1, 1) * math.radians(degrees)
    cos, sin = angle.cos(), angle.sin()
    affine = [
        width * cos,
        -height * sin,
        2 * left + width - 1,
        width * sin,
        height * cos,
        2 * top + height - 1,
    ]
    per_x, per_y, centre = torch.stack(affine, dim=1).view(-1, 1, 1, 2, 3).unbind(-1)
    # Broadcast sums: affine_grid's matrix product is slower, and TF32 would round its coordinates.
    steps = torch.linspace(1 / size - 1, 1 - 1 / size, size, device=images.device)
    grid = steps[:, None] * per_x + (steps[:, None, None] * per_y + centre)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def rotate(images: Tensor) -> Tensor:
    """By a multiple of 90 degrees."""
    quarter, half = (torch.rand(2, len(images), 1, 1, 1, device=images.device) < 0.5).unbind()
    images = torch.where(quarter, images.rot90(1, (2, 3)), images)
    return torch.where(half, images.flip(2, 3), images)


def cutout(images: Tensor) -> Tensor:
    left, top, width, height = (edge[:, None] for edge in box(images, (0.02, 0.33), (0.3, 3.3)))
    centres = (torch.arange(images.shape[-1], device=images.device) + 0.5) / images.shape[-1]
    columns = (centres >= left) & (centres < left + width)
    rows = (centres >= top) & (centres < top + height)
    return images.masked_fill(rows[:, None, :, None] & columns[:, None, None, :], 0)


def thin_plate(images: Tensor, scale: float = 0.2) -> Tensor:
    """Bend the picture by moving its corners and centre."""
    anchors = torch.tensor([[-1.0, -1], [-1, 1], [1, -1], [1, 1], [0, 0]]).expand(len(images), 5, 2)
    moved = anchors + scale * (2 * torch.rand(anchors.shape) - 1)
    # Solved on the host: a GPU solver reports its status back, which stalls the queue.
    spline = (moved, *get_tps_transform(moved, anchors))
    centres, kernel, affine = (part.to(images.device, non_blocking=True) for part in spline)
    # The spline is smooth, so a coarse lattice gives every pixel's source to a fraction of a pixel.
    side = images.shape[-1]
    steps = torch.linspace(1 / side - 1, 1 - 1 / side, SPLINE_LATTICE, device=images.device)
    lattice = torch.cartesian_prod(steps, steps).flip(1).expand(len(images), -1, 2)
    sources = warp_points_tps(lattice, centres, kernel, affine).mT.unflatten(2, (len(steps), len(steps)))
    grid = F.interpolate(sources.contiguous(), side, mode="bilinear", align_corners=True)
    return F.grid_sample(images, grid.permute(0, 2, 3, 1), align_corners=False).clamp(0, 1)


def jigsaw(images: Tensor, pieces: int = 4) -> Tensor:
    count, side = len(images), images.shape[-1]
    piece = math.ceil(side / pieces)
    tiles = resize(images, piece * pieces).reshape(count, pieces, piece, pieces, piece).transpose(2, 3)
    order = torch.rand(count, pieces**2, device=images.device).argsort(1)
    shuffled = tiles.flatten(1, 2).take_along_dim(order[:, :, None, None], dim=1).view(tiles.shape)
    return resize(shuffled.transpose(2, 3).reshape(count, 1, piece * pieces, -1), side)
