"""MoCo v2 (Chen et al., 2020): tell an image's key from a queue of earlier keys."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from monai_siaug.encoders.encoder import Encoder
from monai_siaug.methods.base.method import Method, cosines, from_all_ranks
from monai_siaug.methods.base.momentum import MomentumCopy, following_rate
from monai_siaug.params.recipe import Recipe

# Any faster, and all embeddings learn to flee the queue's stale keys together, which is a collapse.
FASTEST_RATE = 0.01


class MoCo(Method):
    published_recipe = Recipe("sgd", 0.03, weight_decay=1e-4, per_256_images=True)
    # With no batch norm in its head, MoCo starts from random weights on a plateau of equal embeddings.
    collapse_patience = 0.5

    queue: Tensor

    def __init__(
        self,
        encoder: Encoder,
        images: int,
        steps: int,
        temperature: float = 0.2,
        momentum: float = 0.999,
        queue_length: int = 65536,
        width: int = 128,
    ) -> None:
        super().__init__(encoder)
        self.temperature = temperature
        self.rate = following_rate(momentum, steps, FASTEST_RATE)
        self.projector = nn.Sequential(
            nn.Linear(encoder.width, encoder.width), nn.ReLU(inplace=True), nn.Linear(encoder.width, width)
        )
        self.key_encoder = MomentumCopy(self._query_encoder())
        # A queue longer than the pool would hold every image as its own negative.
        self.register_buffer("queue", torch.randn(min(queue_length, max(images // 2, 1)), width))

    def _query_encoder(self) -> nn.Module:
        return nn.Sequential(self.encoder, self.projector)

    def loss(self, x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
        query_encoder = self._query_encoder()
        self.key_encoder.follow(query_encoder, self.rate)
        q, k = query_encoder(x1).float(), self.key_encoder(x2).float()  # [n, width]
        loss = info_nce(q, k, self.queue, self.temperature)
        self.queue.copy_(torch.cat([from_all_ranks(k), self.queue])[: len(self.queue)])
        return loss, q


def info_nce(q: Tensor, k: Tensor, negatives: Tensor, temperature: float) -> Tensor:
    logits = torch.cat([F.cosine_similarity(q, k)[:, None], cosines(q, negatives)], dim=1)
    return -(logits / temperature).log_softmax(1)[:, 0].mean()


METHOD = MoCo
