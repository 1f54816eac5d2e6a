"""RandAugment: three draws from all the other augmentations."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from monai_siaug.augment.kinds import AUGMENTATIONS
from monai_siaug.augment.resize import resize
from monai_siaug.params.training import Views

DRAWS = 3


def randaugment(images: Tensor, choices: list[Callable[[Tensor], Tensor]]) -> Tensor:
    for _ in range(DRAWS):
        # Shuffled images are dealt out evenly to shuffled augmentations. Each image's draw is uniform,
        # and the groups keep their sizes, so cuDNN need not tune itself for new shapes at every step.
        order = torch.rand(len(images), device=images.device).argsort()
        hands = zip(
            torch.randperm(len(choices)).tolist(), images[order].tensor_split(len(choices)), strict=True
        )
        images = torch.cat([choices[drawn](group) for drawn, group in hands if len(group)])[order.argsort()]
    return images


def apply(images: Tensor, views: Views) -> Tensor:
    others = [AUGMENTATIONS[name].apply for name in AUGMENTATIONS.names if name != "randaugment"]
    images = resize(images, views.size or images.shape[-1])
    return randaugment(images, [partial(other, views=views) for other in others])
