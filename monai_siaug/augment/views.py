"""View policies: which augmentations a batch goes through, and on which branch."""

from dataclasses import dataclass

from torch import Tensor

from monai_siaug.augment.draws import uniform
from monai_siaug.augment.kinds import AUGMENTATIONS
from monai_siaug.augment.kinds.crop import crop
from monai_siaug.augment.kinds.distort import distort
from monai_siaug.augment.resize import resize
from monai_siaug.params.training import Views

LOCAL_AREA = (0.05, 0.14)
LOCAL_SIDE = 96 / 224
# At 16 px a strided convolution gets a 1 x 1 input, for which oneDNN's bf16 gradient is garbage.
SMALLEST_VIEW = 24


def augment(images: Tensor, views: Views) -> Tensor:
    for name in views.augmentations:
        images = AUGMENTATIONS[name].apply(images, views)
    return resize(images, views.size or images.shape[-1])


@dataclass(frozen=True)
class SiameseViews:
    """Two views of each image, and DINO's small local ones if asked for."""

    views: Views
    local_crops: int = 0

    def __call__(self, images: Tensor, _targets: Tensor) -> tuple[Tensor, ...]:
        first = augment(images, self.views)
        size = first.shape[-1]
        second = augment(images, self.views) if self.views.branches == "both" else resize(images, size)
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
            images = crop(images, self.crop_area, images.shape[-1], self.degrees)
            images = distort(images, self.distortion)
            if self.mixing:
                share = self.mixing * uniform(images)[:, None] ** 2
                images = images.lerp(images.roll(1, 0), share[:, :, None, None])
                mixed = targets.lerp(targets.roll(1, 0), share)
                targets = mixed.where(
                    mixed.isfinite(), targets
                )  # a partner's unknown label costs no known one
        return images, targets
