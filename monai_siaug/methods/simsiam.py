"""SimSiam (Chen and He, 2021), in the symbols of section 3.1 of the paper."""

from torch import Tensor, nn
from torch.nn import functional as F

from monai_siaug.encoders.encoder import Encoder
from monai_siaug.methods.base.method import Method
from monai_siaug.params.recipe import Recipe


class SimSiam(Method):
    published_recipe = Recipe("sgd", 0.05, weight_decay=1e-4, per_256_images=True, constant_for="predictor")
    adamw_rate = 3e-4

    def __init__(self, encoder: Encoder, width: int = 2048, bottleneck: int = 512) -> None:
        super().__init__(encoder)
        self.projector = nn.Sequential(
            *_hidden_layer(encoder.width, encoder.width),
            *_hidden_layer(encoder.width, encoder.width),
            nn.Linear(encoder.width, width, bias=False),
            nn.BatchNorm1d(width, affine=False),
        )
        self.predictor = nn.Sequential(*_hidden_layer(width, bottleneck), nn.Linear(bottleneck, width))

    def loss(self, x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
        z1, z2 = self.projector(self.encoder(x1)), self.projector(self.encoder(x2))  # [n, width]
        p1, p2 = self.predictor(z1), self.predictor(z2)  # [n, width]
        return negative_cosine(p1, z2) / 2 + negative_cosine(p2, z1) / 2, z1


def negative_cosine(p: Tensor, z: Tensor) -> Tensor:
    """One term of Eq. 1. No gradient flows through z: that is all that prevents collapse."""
    return -F.cosine_similarity(p.float(), z.detach().float()).mean()


def _hidden_layer(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)]


METHOD = SimSiam
