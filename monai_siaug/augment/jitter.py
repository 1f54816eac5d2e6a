"""A small change to each picture, such as a second exposure might bring, that is the same in every run."""

from collections.abc import Iterable

import torch
from torch import Tensor

from monai_siaug.augment.views import LabelledViews

VIEWS = LabelledViews(as_in_paper=False, crop_area=(0.75, 1.0))


def jittered(images: Tensor, digests: Iterable[str], seed: int) -> Tensor:
    """A picture's change depends on its digest and the seed alone, so that its features can be cached."""
    changed = []
    with torch.random.fork_rng(devices=[]):
        for image, digest in zip(images.cpu().split(1), digests, strict=True):
            torch.default_generator.manual_seed(int(digest[:8], 16) + seed)
            changed.append(VIEWS(image, torch.empty(0))[0])
    return torch.cat(changed).to(images.device)
