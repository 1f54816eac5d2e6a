"""What the pretraining methods have in common."""

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn import functional as F

from monai_siaug.encoders.encoder import Encoder


class Method(nn.Module):
    """A subclass gives `loss(*views)`, which returns the loss and one view's embeddings."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def loss(self, x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def forward(self, *views: Tensor) -> dict[str, Tensor]:
        loss, embeddings = self.loss(*views)
        return {"loss": loss, "spread": spread(embeddings.detach())}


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
