"""Bending the picture by moving its corners and centre."""

import torch
from kornia.geometry.transform import get_tps_transform, warp_points_tps
from torch import Tensor
from torch.nn import functional as F

from monai_siaug.params.training import Views

SPLINE_LATTICE = 33
SCALE = 0.2


def apply(images: Tensor, views: Views) -> Tensor:
    anchors = torch.tensor([[-1.0, -1], [-1, 1], [1, -1], [1, 1], [0, 0]]).expand(len(images), 5, 2)
    moved = anchors + SCALE * (2 * torch.rand(anchors.shape) - 1)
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
