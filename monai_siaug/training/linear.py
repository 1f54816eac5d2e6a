"""Linear heads on cached features. Each fit yields a weight and bias after every round."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from monai_siaug.classifiers.loss import known_label_loss
from monai_siaug.labels.spelling import NO_FINDING
from monai_siaug.params.recipe import Recipe

Head = tuple[Tensor, Tensor]

# Strongest first: each solution starts the next.
PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4)
FINDINGS_CORRELATION = 0.2
JITTER_WEIGHT = 10.0
SIZED_PENALTY = 1.2  # times the features for each image
PAPER_PROBE = Recipe("sgd", learning_rate=30, weight_decay=0)
PAPER_BATCH = 256


def sized_penalties(images: int, width: int) -> list[float]:
    """From the one that suits hard findings downwards. A stronger one wins on validation only by chance."""
    return [SIZED_PENALTY * width / images * each / PENALTIES[0] for each in PENALTIES]


def label_signs(labels: Sequence[str]) -> Tensor:
    return torch.tensor([-1.0 if label == NO_FINDING else 1.0 for label in labels])


def label_prior(labels: Sequence[str]) -> Tensor:
    """The correlation to expect between two labels' weights, by which a rare one learns from the others.

    Sick chests resemble each other, whatever the finding.
    """
    signs = label_signs(labels)
    return (FINDINGS_CORRELATION * signs.outer(signs)).fill_diagonal_(1)


def l2_heads(
    features: Tensor,
    targets: Tensor,
    penalties: Sequence[float] = PENALTIES,
    prior: Tensor | None = None,
    jitter: Tensor | None = None,
) -> Iterator[Head]:
    """Logistic regression on standardised features, with independent labels unless there is a `prior`.

    It minimises the sum of the labels' mean losses + penalty x trace(weights' x prior^-1 x weights) / 2.
    `jitter` holds changes of the features that should change no score, such as a slight crop makes. The
    penalty then falls mostly on the weights that would pass those changes on to the logits.
    """
    precision = (torch.eye(targets.shape[1]) if prior is None else prior).to(features).inverse()
    deviation, mean = torch.std_mean(features, dim=0, correction=0)
    if jitter is not None:  # or a feature that is dead on the labelled images would be free to weigh a lot
        deviation = deviation.maximum(jitter.std(0, correction=0))
    deviation = deviation.clamp(min=1e-3 * float(deviation.mean()) + 1e-12)  # a dead feature stays dead
    standard = (features - mean).div_(deviation)
    if jitter is not None:
        root = _penalty_root(jitter / deviation)  # in its coordinates the penalty is a plain sum of squares
        standard = torch.linalg.solve_triangular(root.T, standard, upper=True, left=False)
    variances, axes = torch.linalg.eigh((standard.T @ standard / len(standard)).nan_to_num())
    prevalence = targets.nanmean(0).nan_to_num(0.5).clamp(1e-4, 1 - 1e-4)
    curvature = (prevalence * (1 - prevalence) * targets.isfinite().float().mean(0)).clamp(min=1e-6)
    weight, bias = features.new_zeros(targets.shape[1], features.shape[1]), prevalence.logit()
    for penalty in penalties:
        # Features are correlated and labels rare. Along the features' principal axes, and in units that
        # make the curvature about 1, L-BFGS needs a fraction of the steps.
        units = (curvature[:, None] * variances.clamp(min=0) + penalty).rsqrt(), curvature.rsqrt()
        weight, bias = _minimise(standard, targets, penalty * precision, (weight, bias), axes, units)
        plain = (
            weight if jitter is None else torch.linalg.solve_triangular(root, weight, upper=False, left=False)
        )
        raw_weight = plain / deviation
        yield raw_weight, bias - raw_weight @ mean


def _penalty_root(changes: Tensor) -> Tensor:
    """The Cholesky factor of identity + JITTER_WEIGHT x covariance, once scaled to a mean diagonal of 1."""
    metric = torch.cov(changes.T, correction=0).mul_(JITTER_WEIGHT)
    metric.diagonal().add_(1)
    return torch.linalg.cholesky_ex(metric.div_(metric.diagonal().mean())).L


def _minimise(
    standard: Tensor, targets: Tensor, penalty: Tensor, start: Head, axes: Tensor, units: Head
) -> Head:
    steps = [torch.zeros_like(part, requires_grad=True) for part in start]
    solver = torch.optim.LBFGS(
        steps, max_iter=100, tolerance_change=1e-7, history_size=10, line_search_fn="strong_wolfe"
    )

    def head() -> Head:
        return start[0] + (steps[0] * units[0]) @ axes.T, start[1] + steps[1] * units[1]

    def objective() -> Tensor:
        solver.zero_grad()
        weight, bias = head()
        fit = known_label_loss(F.linear(standard, weight, bias), targets) * targets.shape[1]
        loss = fit + (weight * (penalty @ weight)).sum() / 2
        loss.backward()
        return loss.detach()

    solver.step(objective)
    with torch.no_grad():
        return head()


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
