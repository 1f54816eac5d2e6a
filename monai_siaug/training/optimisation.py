"""An optimiser with its learning-rate schedule, which is a function of the step alone."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import nn

LARS_TRUST = 1e-3


@dataclass(frozen=True)
class Recipe:
    algorithm: Literal["sgd", "lars", "adamw"]
    learning_rate: float
    weight_decay: float
    warm_up: float = 0.0  # share of the run
    per_256_images: bool = False  # scale the rate with the batch
    constant_for: str | None = None  # a submodule whose rate does not decay

    def factor(self, step: int, steps: int) -> float:
        """A linear rise, then half a cosine."""
        rising = round(self.warm_up * steps)
        if step < rising:
            return (step + 1) / rising
        return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


class Optimiser:
    def __init__(self, network: nn.Module, recipe: Recipe, batch_size: int, steps: int) -> None:
        self.recipe, self.steps = recipe, steps
        self.peak = recipe.learning_rate * (batch_size / 256 if recipe.per_256_images else 1)
        self.learning_rate = self.peak
        device = next(network.parameters()).device
        groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
        for name, parameter in network.named_parameters():
            if parameter.requires_grad:
                decays = recipe.algorithm == "sgd" or parameter.ndim > 1
                groups.setdefault((name.split(".")[0] == recipe.constant_for, decays), []).append(parameter)
        settings: list[dict[str, Any]] = [
            {
                "params": parameters,
                # On the device, so that a CUDA graph sees it change.
                "lr": torch.tensor(self.peak, device=device),
                "weight_decay": recipe.weight_decay if decays and recipe.algorithm != "lars" else 0.0,
                "constant": constant,
                "layerwise": decays and recipe.algorithm == "lars",
            }
            for (constant, decays), parameters in groups.items()
        ]
        self.inner = (
            torch.optim.AdamW(settings, fused=True, capturable=device.type == "cuda")
            if recipe.algorithm == "adamw"
            else torch.optim.SGD(settings, momentum=0.9, fused=True)
        )

    def schedule(self, step: int) -> None:
        self.learning_rate = self.peak * self.recipe.factor(step, self.steps)
        for group in self.inner.param_groups:
            group["lr"].fill_(self.peak if group["constant"] else self.learning_rate)

    @torch.no_grad()
    def step(self) -> None:
        for group in self.inner.param_groups:
            for weight in group["params"] if group["layerwise"] else ():
                update = weight.grad.add_(weight, alpha=self.recipe.weight_decay)
                length, change = weight.norm(), update.norm()
                update.mul_(torch.where((length > 0) & (change > 0), LARS_TRUST * length / change, 1))
        self.inner.step()

    def state_dict(self) -> dict[str, Any]:
        return {"state": self.inner.state_dict()["state"]}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.inner.load_state_dict({**self.inner.state_dict(), "state": saved["state"]})
