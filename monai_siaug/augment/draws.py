"""One random number per image, drawn where the images are, so that the host never waits."""

import torch
from torch import Tensor


def uniform(images: Tensor, low: float | Tensor = 0.0, high: float | Tensor = 1.0) -> Tensor:
    return low + (high - low) * torch.rand(len(images), device=images.device)


def box(images: Tensor, area: tuple[float, float], ratio: tuple[float, float]) -> tuple[Tensor, ...]:
    """Left, top, width and height as shares of the side.

    The area is uniform. The ratio is log-uniform among those that fit, so no draw is rejected.
    """
    size = uniform(images, *area)
    aspect = uniform(images, size.clamp(min=ratio[0]).log(), (1 / size).clamp(max=ratio[1]).log()).exp()
    width, height = (size * aspect).sqrt(), (size / aspect).sqrt()
    return uniform(images) * (1 - width), uniform(images) * (1 - height), width, height
