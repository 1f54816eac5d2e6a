"""A slowly moving copy of a network: a teacher in pretraining, the averaged weights in fine-tuning."""

import copy

import torch
from torch import Tensor, nn


class MomentumCopy(nn.Module):
    """Batch-norm statistics are averaged like the weights, and the copy always normalises with them.

    No image's output then depends on its batch, which is the leak that MoCo shuffles batches to stop.
    """

    def __init__(self, leader: nn.Module) -> None:
        super().__init__()
        self.network = copy.deepcopy(leader).requires_grad_(False).eval()

    def train(self, mode: bool = True) -> MomentumCopy:
        return self

    @torch.no_grad()
    def follow(self, leader: nn.Module, rate: float | Tensor) -> None:
        mine, theirs = _floating_state(self.network), _floating_state(leader)
        if isinstance(rate, Tensor):  # a rate that changes between replays of a CUDA graph
            gaps = torch._foreach_sub(theirs, mine)
            torch._foreach_mul_(gaps, rate)
            torch._foreach_add_(mine, gaps)
        else:
            torch._foreach_lerp_(mine, theirs, rate)

    @torch.no_grad()
    def forward(self, image: Tensor) -> Tensor:
        return self.network(image)


def _floating_state(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]


def following_rate(momentum: float, steps: int, fastest: float = 1.0) -> float:
    """1 - momentum, raised up to `fastest` in short runs, whose teacher would never leave its start."""
    return max(1 - momentum, min(20 / steps, fastest))
