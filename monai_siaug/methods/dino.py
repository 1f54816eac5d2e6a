"""DINO (Caron et al., 2021): match a momentum teacher's centred, sharpened outputs across views."""

import torch
from torch import Tensor, nn

from monai_siaug.encoders.encoder import Encoder
from monai_siaug.methods.base.method import Method, cosines, from_all_ranks
from monai_siaug.methods.base.momentum import MomentumCopy, following_rate
from monai_siaug.params.recipe import Recipe

CENTRE_MOMENTUM = 0.9
STUDENT_TEMPERATURE = 0.1
TEACHER_TEMPERATURE = 0.04


class Prototypes(nn.Module):
    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.directions = nn.Parameter(torch.randn(count, width) / width**0.5)

    def forward(self, z: Tensor) -> Tensor:
        return cosines(z, self.directions)


class DINO(Method):
    published_recipe = Recipe("sgd", 0.03, weight_decay=1e-4, warm_up=0.1, per_256_images=True)

    centre: Tensor
    step: Tensor

    def __init__(
        self, encoder: Encoder, images: int, steps: int, momentum: float = 0.996, prototypes: int = 65536
    ) -> None:
        super().__init__(encoder)
        self.steps = steps
        self.rate = following_rate(momentum, steps)
        self.projector = nn.Sequential(
            nn.Linear(encoder.width, 2048), nn.GELU(), nn.Linear(2048, 2048), nn.GELU(), nn.Linear(2048, 256)
        )
        self.prototypes = Prototypes(min(prototypes, images), 256)
        self.teacher = MomentumCopy(self._student())
        self.register_buffer("centre", torch.zeros(len(self.prototypes.directions)))
        self.register_buffer("step", torch.tensor(0))

    def _student(self) -> nn.Module:
        return nn.Sequential(self.encoder, self.projector, self.prototypes)

    def loss(self, x1: Tensor, x2: Tensor, *local_views: Tensor) -> tuple[Tensor, Tensor]:
        slowing = (1 + torch.cos(torch.pi * self.step / self.steps)) / 2
        self.teacher.follow(self._student(), self.rate * slowing)
        self.step.add_(1)
        global_views = torch.cat([x1, x2])
        by_size = [global_views, torch.cat(local_views)] if local_views else [global_views]
        features = torch.cat([self.encoder(views) for views in by_size])
        student = self.prototypes(self.projector(features)).split(len(x1))  # views of [n, prototypes]
        teacher = self.teacher(global_views)
        loss = distillation(student, (teacher - self.centre).split(len(x1)))
        self.centre.lerp_(from_all_ranks(teacher.mean(0, keepdim=True)).mean(0), 1 - CENTRE_MOMENTUM)
        # All outputs share one large offset, which centring removes; only the rest carries information.
        return loss, student[0] - student[0].mean(0)


def distillation(student: tuple[Tensor, ...], teacher: tuple[Tensor, ...]) -> Tensor:
    """The mean cross-entropy over every pair of a teacher's view and another view of the student's."""
    targets = [(output / TEACHER_TEMPERATURE).softmax(1) for output in teacher]
    guesses = [(output / STUDENT_TEMPERATURE).log_softmax(1) for output in student]
    pairs = [(p, log_q) for i, p in enumerate(targets) for j, log_q in enumerate(guesses) if i != j]
    return torch.stack([-(p * log_q).sum(1).mean() for p, log_q in pairs]).mean()


METHOD = DINO
