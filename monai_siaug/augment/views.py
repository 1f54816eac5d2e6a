"""View policies: which augmentations a batch goes through, and on which branch."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from monai_siaug.augment import geometric, intensity
from monai_siaug.augment.draws import uniform
from monai_siaug.params.training import Views

RANDAUGMENT_DRAWS = 3
LOCAL_AREA = (0.05, 0.14)
LOCAL_SIDE = 96 / 224
# At 16 px a strided convolution gets a 1 x 1 input, for which oneDNN's bf16 gradient is garbage.
SMALLEST_VIEW = 24


def augmentations(views: Views, size: int) -> dict[str, Callable[[Tensor], Tensor]]:
    """Every augmentation by its name in params.yaml. RandAugment draws from them all."""
    return {
        "crop": lambda images: geometric.crop(images, views.crop_area, size),
        "distort": lambda images: intensity.distort(images, views.distortion),
        "rotate": geometric.rotate,
        "cutout": geometric.cutout,
        "blur": intensity.blur,
        "noise": intensity.noise,
        "sobel": intensity.sobel,
        "thin_plate": geometric.thin_plate,
        "motion_blur": intensity.motion_blur,
        "jigsaw": geometric.jigsaw,
        "plasma": intensity.plasma,
    }


def augment(images: Tensor, views: Views) -> Tensor:
    size = views.size or images.shape[-1]
    named = augmentations(views, size)
    for name in views.augmentations:
        if name == "randaugment":
            images = randaugment(geometric.resize(images, size), list(named.values()))
        else:
            images = named[name](images)
    return geometric.resize(images, size)


def randaugment(images: Tensor, choices: list[Callable[[Tensor], Tensor]]) -> Tensor:
    for _ in range(RANDAUGMENT_DRAWS):
        # Shuffled images are dealt out evenly to shuffled augmentations. Each image's draw is uniform,
        # and the groups keep their sizes, so cuDNN need not tune itself for new shapes at every step.
        order = torch.rand(len(images), device=images.device).argsort()
        hands = zip(
            torch.randperm(len(choices)).tolist(), images[order].tensor_split(len(choices)), strict=True
        )
        images = torch.cat([choices[drawn](group) for drawn, group in hands if len(group)])[order.argsort()]
    return images


@dataclass(frozen=True)
class SiameseViews:
    """Two views of each image, and DINO's small local ones if asked for."""

    views: Views
    local_crops: int = 0

    def __call__(self, images: Tensor, _targets: Tensor) -> tuple[Tensor, ...]:
        first = augment(images, self.views)
        size = first.shape[-1]
        second = (
            augment(images, self.views) if self.views.branches == "both" else geometric.resize(images, size)
        )
        local_size = max(round(size * LOCAL_SIDE), SMALLEST_VIEW)
        small = self.views.model_copy(update={"crop_area": LOCAL_AREA, "size": local_size})
        return first, second, *(augment(images, small) for _ in range(self.local_crops))


@dataclass(frozen=True)
class LabelledViews:
    """Changes mild enough to keep a finding in the picture, or none, as in the paper."""

    as_in_paper: bool
    mixing: float = 0  # the largest share of another image, and of its labels, to blend in
    crop_area: tuple[float, float] = (0.6, 1.0)
    degrees: float = 10
    distortion: float = 0.3

    def __call__(self, images: Tensor, targets: Tensor) -> tuple[Tensor, ...]:
        if not self.as_in_paper:
            images = geometric.crop(images, self.crop_area, images.shape[-1], self.degrees)
            images = intensity.distort(images, self.distortion)
            if self.mixing:
                share = self.mixing * uniform(images)[:, None] ** 2
                images = images.lerp(images.roll(1, 0), share[:, :, None, None])
                mixed = targets.lerp(targets.roll(1, 0), share)
                targets = mixed.where(
                    mixed.isfinite(), targets
                )  # a partner's unknown label costs no known one
        return images, targets
