"""The seam between this project and any image network. Nothing outside `encoders` names a layer."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from monai_siaug.encoders.bf16_shortcuts import quick_attention
from monai_siaug.errors import SiaugError


@dataclass(frozen=True)
class Blueprint:
    """All that is needed to build an encoder again, offline and without its weights. It names no path."""

    name: str
    family: str  # a module of encoders/families
    config: dict[str, Any] = field(default_factory=dict)  # the family's own description of the network
    revision: str = ""  # of the published weights: a commit on the hub, or the hash of a local file
    blocks: int | None = None  # later ones are dropped


@dataclass(frozen=True)
class EncoderInput:
    """What the network expects. A grey picture is repeated for each channel of `mean` and `deviation`."""

    size: int  # the side that its makers used
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    patch: int = 1  # the side must be a multiple of this
    fixed_size: bool = False

    def side_for(self, side: int) -> int:
        return self.size if self.fixed_size else max(1, round(side / self.patch)) * self.patch


def resized(image: Tensor, side: int) -> Tensor:
    if image.shape[-1] == side:
        return image
    if side > 0.75 * image.shape[-1]:
        return F.interpolate(image, (side, side), mode="bicubic")
    return F.interpolate(image, (side, side), mode="bilinear", antialias=True)


def tapped(depths: int, transformer: bool) -> list[int]:
    """Which of a network's blocks or stages give the feature maps, counted from 0."""
    chosen = [depths // 2, 3 * depths // 4, depths] if transformer else [depths - 2, depths - 1, depths]
    return sorted({max(depth, 1) - 1 for depth in chosen})


class Encoder(nn.Module):
    """From grey pictures [n, 1, side, side], 0 black to 1 white, to an embedding [n, width].

    The encoder does its own resizing and normalising. A family's subclass gives `read`.
    """

    mean: Tensor
    deviation: Tensor
    compiled_read: Callable | None = None
    widths: list[int]  # the channels of each of `maps`
    learns_normalisation = False  # from the training pictures, instead of keeping its makers'
    last_blocks_rate = 5e-5  # for fine-tuning, if it has `blocks`
    quantisable = False  # it consists of the plain residual blocks that export can put in 8 bits

    def __init__(self, network: nn.Module, blueprint: Blueprint, expects: EncoderInput) -> None:
        super().__init__()
        self.network: Any = network
        self.blueprint, self.expects = blueprint, expects
        self.seen: dict[str, Any] | None = {}  # "trained" and "chosen", as packed `Seen`; None if unknown
        self.register_buffer("mean", torch.tensor(expects.mean).view(-1, 1, 1))
        self.register_buffer("deviation", torch.tensor(expects.deviation).view(-1, 1, 1))

    def read(self, image: Tensor) -> list[Tensor]:
        """The feature maps of a normalised image."""
        raise NotImplementedError

    def maps(self, image: Tensor) -> list[Tensor]:
        """Feature maps [n, channels, rows, columns] at up to three depths, the deepest last."""
        image = resized(image, self.expects.side_for(int(image.shape[-1])))
        read = self.compiled_read if self.compiled_read and self.training else type(self).read
        with quick_attention(image):
            return read(self, (image - self.mean) / self.deviation)

    def forward(self, image: Tensor) -> Tensor:
        return self.maps(image)[-1].mean((2, 3), dtype=torch.float32)

    @property
    def width(self) -> int:
        return self.widths[-1]

    def compile_maps(self) -> None:
        self.compiled_read = torch.compile(type(self).read, dynamic=False)

    def for_inference(self) -> Self:
        """A copy that computes the same as this one does in evaluation mode, and perhaps faster."""
        return copy.deepcopy(self).eval()

    @property
    def blocks(self) -> list[nn.Module]:
        """Those of a vision transformer or of timm's ConvNeXt. Other networks have none."""
        return []

    def depths(self) -> dict[nn.Parameter, int]:
        """For each weight, its block counted from 1, or 0 for the embeddings before them."""
        numbers = {weight: n for n, block in enumerate(self.blocks, 1) for weight in block.parameters()}
        depth, found = 0, {}
        for weight in self.parameters():
            depth = found[weight] = numbers.get(weight, depth)
        return found

    def freeze(self, blocks: int) -> Self:
        """Stop the embeddings and first blocks from learning, which saves their gradients."""
        if blocks and blocks >= len(self.blocks):
            raise SiaugError(
                f"frozen_blocks is {blocks}, but {self.blueprint.name} has {len(self.blocks)} "
                "blocks to choose from."
            )
        for weight, depth in self.depths().items() if blocks else ():
            weight.requires_grad_(depth > blocks)
        return self
