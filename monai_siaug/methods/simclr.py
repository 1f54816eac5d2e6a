"""SimCLR (Chen et al., 2020): tell an image's other view from every other view in the global batch."""

import torch
from torch import Tensor, nn

from monai_siaug.encoders.encoder import Encoder
from monai_siaug.methods.base.method import Method, cosines, from_all_ranks
from monai_siaug.params.recipe import Recipe


class SimCLR(Method):
    published_recipe = Recipe("lars", 0.3, weight_decay=1e-6, warm_up=0.1, per_256_images=True)

    def __init__(self, encoder: Encoder, temperature: float = 0.2, width: int = 128) -> None:
        super().__init__(encoder)
        self.temperature = temperature
        self.projector = nn.Sequential(
            nn.Linear(encoder.width, encoder.width, bias=False),
            nn.BatchNorm1d(encoder.width),
            nn.ReLU(inplace=True),
            nn.Linear(encoder.width, width),
        )

    def loss(self, x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
        z1, z2 = self.projector(self.encoder(x1)), self.projector(self.encoder(x2))  # [n, width]
        return nt_xent(from_all_ranks(z1.float()), from_all_ranks(z2.float()), self.temperature), z1


def nt_xent(z1: Tensor, z2: Tensor, temperature: float) -> Tensor:
    z = torch.cat([z1, z2])
    itself = torch.eye(len(z), dtype=torch.bool, device=z.device)
    logits = (cosines(z, z) / temperature).masked_fill(itself, -torch.inf)  # [2n, 2n]
    return -logits.log_softmax(1).roll(len(z1), 1).diagonal().mean()


METHOD = SimCLR
