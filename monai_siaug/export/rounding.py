"""Rounding a layer's weights to 8 bits so that its output changes least (GPTQ; Frantar et al., 2023)."""

import torch
from torch import Tensor

BLOCK = 128
DAMPING = 0.1


def round_weights(weight: Tensor, covariance: Tensor, least_step: Tensor) -> tuple[Tensor, Tensor]:
    """int8 [outputs, inputs] and a step for each output, for inputs with the given covariance.

    Inputs are correlated, so the weights not yet rounded can make up for the error of those that are.
    """
    step = (weight.abs().amax(1) / 127).clamp_min(least_step)
    order = covariance.diagonal().argsort(descending=True, stable=True)  # the last errors go uncorrected
    left = (weight / step[:, None]).T[order].contiguous()
    damped = covariance[order][:, order].double().flip(0, 1)
    damped.diagonal().add_(DAMPING * damped.diagonal().mean() + 1e-12)
    # damped = U U^T with U upper triangular; column j of U weighs the errors of the inputs before j.
    upper = torch.linalg.cholesky(damped).flip(0, 1)
    feedback = (upper / upper.diagonal()).float().T.contiguous()
    errors = torch.zeros_like(left)
    rounded = torch.zeros_like(left)
    for start in range(0, len(left), BLOCK):
        wanted = left[start : start + BLOCK] + feedback[start : start + BLOCK, :start] @ errors[:start]
        for row, value in enumerate(wanted, start):
            rounded[row] = (value + feedback[row, start:row] @ errors[start:row]).round().clamp(-127, 127)
            errors[row] = left[row] - rounded[row]
    return rounded[order.argsort()].T.to(torch.int8), step
