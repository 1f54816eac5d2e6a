"""What the pretraining methods have in common."""

import inspect
from typing import Any, ClassVar

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn import functional as F

from monai_siaug.encoders.encoder import Encoder
from monai_siaug.errors import SiaugError
from monai_siaug.methods import METHODS
from monai_siaug.params.recipe import Recipe


class Method(nn.Module):
    """A subclass gives `loss(*views)`, which returns the loss and one view's embeddings."""

    published_recipe: ClassVar[Recipe]
    adamw_rate: ClassVar[float] = 1e-3
    local_crops: ClassVar[int] = 0
    collapse_patience: ClassVar[float] = 0.02  # the share of the run for which embeddings may be alike

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def loss(self, x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def forward(self, *views: Tensor) -> dict[str, Tensor]:
        loss, embeddings = self.loss(*views)
        return {"loss": loss, "spread": spread(embeddings.detach())}


def build_method(name: str, encoder: Encoder, images: int, steps: int, **options: Any) -> Method:
    """A constructor that takes `images` or `steps` is told the size of the pool or the length of the run."""
    if name not in METHODS.names:
        raise SiaugError(f"There is no method '{name}'. Choose from {', '.join(METHODS.names)}.")
    method, run = METHODS[name].METHOD, {"images": images, "steps": steps}
    wanted = {key: value for key, value in run.items() if key in inspect.signature(method).parameters}
    return method(encoder, **wanted, **options)


def spread(embeddings: Tensor) -> Tensor:
    """The mean squared sine of the angle between two images' embeddings: 0 collapsed, 1 orthogonal.

    The usual per-feature deviation misses a collapse to two opposite points, which a final batch
    norm turns a collapse into.
    """
    count = len(embeddings)
    return (count**2 - cosines(embeddings, embeddings).square().sum()) / max(count * (count - 1), 1)


def cosines(rows: Tensor, columns: Tensor) -> Tensor:
    """In float32, since a temperature magnifies bf16's rounding."""
    with torch.autocast(rows.device.type, enabled=False):
        return F.normalize(rows.float(), dim=1) @ F.normalize(columns.float(), dim=1).T


def from_all_ranks(share: Tensor) -> Tensor:
    """The global batch, in rank order. Gradients flow back to the rank that each row came from."""
    return _Gather.apply(share) if dist.is_initialized() else share


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(_: object, share: Tensor) -> Tensor:
        shares = [torch.empty_like(share) for _ in range(dist.get_world_size())]
        dist.all_gather(shares, share.contiguous())
        return torch.cat(shares)

    @staticmethod
    def backward(_: object, *gradients: Tensor) -> Tensor:
        total = gradients[0].contiguous().clone()
        dist.all_reduce(total)
        return total.chunk(dist.get_world_size())[dist.get_rank()]
