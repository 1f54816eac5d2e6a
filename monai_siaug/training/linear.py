"""Linear heads on cached features. Each fit yields a weight and bias after every round."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from monai_siaug.networks.classifier import known_label_loss
from monai_siaug.training.optimisation import Recipe

Head = tuple[Tensor, Tensor]

# Strongest first: each solution starts the next.
PENALTIES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4)
PAPER_PROBE = Recipe("sgd", learning_rate=30, weight_decay=0)
PAPER_BATCH = 256


def l2_heads(features: Tensor, targets: Tensor, penalties: Sequence[float] = PENALTIES) -> Iterator[Head]:
    """Logistic regression on standardised features: per label, mean loss + penalty x |weights|^2 / 2."""
    deviation, mean = torch.std_mean(features, dim=0, correction=0)
    deviation = deviation.clamp(min=1e-3 * float(deviation.mean()) + 1e-12)  # a dead feature stays dead
    standard = (features - mean).div_(deviation)
    weight = features.new_zeros(targets.shape[1], features.shape[1], requires_grad=True)
    bias = targets.nanmean(0).nan_to_num(0.5).logit(1e-4).requires_grad_()
    for penalty in penalties:
        solver = torch.optim.LBFGS(
            [weight, bias], max_iter=100, history_size=10, line_search_fn="strong_wolfe"
        )

        def objective(penalty: float = penalty) -> Tensor:
            weight.grad = bias.grad = None
            fit = known_label_loss(F.linear(standard, weight, bias), targets) * targets.shape[1]
            loss = fit + penalty * weight.square().sum() / 2
            loss.backward()
            return loss.detach()

        solver.step(objective)
        raw_weight = weight.detach() / deviation
        yield raw_weight, bias.detach() - raw_weight @ mean


def sgd_heads(features: Tensor, targets: Tensor, epochs: int, seed: int) -> Iterator[Head]:
    """The paper's probe: SGD at rate 30 on raw features."""
    generator = torch.Generator().manual_seed(seed)
    weight = (0.01 * torch.randn(targets.shape[1], features.shape[1], generator=generator)).to(
        features.device
    )
    bias = features.new_zeros(targets.shape[1])
    solver = torch.optim.SGD([weight.requires_grad_(), bias.requires_grad_()], momentum=0.9)
    for epoch in range(epochs):
        solver.param_groups[0]["lr"] = PAPER_PROBE.learning_rate * PAPER_PROBE.factor(epoch, epochs)
        for rows in torch.randperm(len(features), generator=generator).to(features.device).split(PAPER_BATCH):
            solver.zero_grad()
            known_label_loss(F.linear(features[rows], weight, bias), targets[rows]).backward()
            solver.step()
        yield weight.detach().clone(), bias.detach().clone()
