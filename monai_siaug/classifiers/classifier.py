"""An encoder with one logit per finding, and several of those as one."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from monai_siaug.classifiers.pooling import Pooling
from monai_siaug.encoders.encoder import Encoder, resized


class Explanation(NamedTuple):
    evidence: Tensor  # [n, labels, rows, columns]; each map's mean is that label's logit
    embedding: Tensor  # [n, width], from the deepest features
    appearance: Tensor  # [n, channels], from shallower ones, which tell odd pictures apart better


class Scorer(nn.Module):
    """From grey pictures [n, 1, size, size], 0 black to 1 white, to logits [n, labels]."""

    labels: list[str]
    size: int

    def explain(self, image: Tensor) -> Explanation:
        raise NotImplementedError

    @property
    def classifiers(self) -> list[Classifier]:
        return [module for module in self.modules() if isinstance(module, Classifier)]

    def __prepare_scriptable__(self) -> Any:
        """torch.jit.script, and so MONAI's ckpt_export, gets a trace: few encoders can be scripted."""
        example = torch.zeros(2, 1, self.size, self.size, device=next(self.parameters()).device)
        return nn.Sequential(torch.jit.trace(self, example, check_trace=False))


class Classifier(Scorer):
    centre: Tensor

    def __init__(
        self,
        encoder: Encoder,
        labels: list[str],
        size: int,
        enlarged: int | None = None,
        pooling: Pooling = Pooling(),  # noqa: B008 (frozen)
    ) -> None:
        """Pictures have the side `size`, and are resized to `enlarged` for the encoder if that is given."""
        super().__init__()
        self.encoder, self.labels, self.size = encoder, list(labels), size
        self.enlarged, self.pooling = enlarged, pooling
        self.head = nn.Linear(pooling.width(encoder.widths), len(labels))
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.zeros_(self.head.bias)
        # The typical features. Evidence is measured from them, or each region would show as a box.
        self.register_buffer("centre", torch.zeros(self.head.in_features))

    def for_inference(self) -> Classifier:
        faster = self.encoder.for_inference()
        return copy.deepcopy(self, {id(self.encoder): faster}).eval()

    def _maps(self, image: Tensor) -> list[Tensor]:
        return self.encoder.maps(resized(image, self.enlarged) if self.enlarged else image)

    def features(self, image: Tensor) -> Tensor:
        return self.pooling(self._maps(image))

    def forward(self, image: Tensor) -> Tensor:
        features = self.features(image)
        # bf16 logits would tie, and ties cost AUROC.
        with torch.autocast(image.device.type, enabled=False):
            return self.head(features)

    def explain(self, image: Tensor) -> Explanation:
        maps, regions = self._maps(image), len(self.pooling.regions)
        read = maps[-self.pooling.depths :]
        widths = [each.shape[1] * regions for each in read]
        parts = []
        for each, weight, centre in zip(
            read, self.head.weight.split(widths, dim=1), self.centre.split(widths), strict=True
        ):
            typical = (weight * centre).reshape(-1, each.shape[1]).sum(1)
            local = F.conv2d(each, weight.reshape(-1, each.shape[1], 1, 1), -typical)
            weighted = local.unflatten(1, (-1, regions)) * self.pooling.masks(each)
            parts.append(weighted.sum(2) * each[0, 0].numel())
        evidence = _summed(parts) + self.head(self.centre)[:, None, None]
        return Explanation(evidence, maps[-1].mean((2, 3)), maps[-2:][0].mean((2, 3)))


class Ensemble(Scorer):
    """The mean of its members' logits. The first member supplies the embedding."""

    def __init__(self, members: Sequence[Classifier]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.labels, self.size = members[0].labels, members[0].size

    def forward(self, image: Tensor) -> Tensor:
        return torch.stack([member(image) for member in self.members]).mean(0)

    def explain(self, image: Tensor) -> Explanation:
        each = [member.explain(image) for member in self.classifiers]
        return each[0]._replace(evidence=_summed([one.evidence for one in each]) / len(each))


def _summed(maps: list[Tensor]) -> Tensor:
    """On the finest of their grids. Enlarging moves a map's mean a little, so that is put back."""
    grid = max(each.shape[2:] for each in maps)
    total = []
    for each in maps:
        if each.shape[2:] != grid:
            larger = F.interpolate(each, grid, mode="bilinear")
            each = larger + (each.mean((2, 3), keepdim=True) - larger.mean((2, 3), keepdim=True))
        total.append(each)
    return sum(total[1:], total[0])
