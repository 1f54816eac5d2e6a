"""An optimiser with its learning-rate schedule, which is a function of the step alone."""

from typing import Any

import torch
from torch import nn

from monai_siaug.params.recipe import Recipe

LARS_TRUST = 1e-3
NEW_LAYERS_RATE = 10.0  # with layer-wise rates, of the heads on top of the encoder


class Optimiser:
    def __init__(self, network: nn.Module, recipe: Recipe, batch_size: int, steps: int) -> None:
        self.recipe, self.steps = recipe, steps
        self.peak = recipe.learning_rate * (batch_size / 256 if recipe.per_256_images else 1)
        self.learning_rate = self.peak
        device = next(network.parameters()).device
        encoder: Any = getattr(network, "encoder", None)
        depths = encoder.depths() if recipe.layer_decay < 1 else {}
        groups: dict[tuple[bool, bool, float], list[nn.Parameter]] = {}
        for name, parameter in network.named_parameters():
            if parameter.requires_grad:
                decays = recipe.algorithm == "sgd" or parameter.ndim > 1
                share = 1.0
                if depths:
                    below_top = len(encoder.blocks) - depths.get(parameter, 0)
                    share = recipe.layer_decay**below_top if parameter in depths else NEW_LAYERS_RATE
                key = (name.split(".")[0] == recipe.constant_for, decays, share)
                groups.setdefault(key, []).append(parameter)
        settings: list[dict[str, Any]] = [
            {
                "params": parameters,
                # On the device, so that a CUDA graph sees it change.
                "lr": torch.tensor(self.peak, device=device),
                "weight_decay": recipe.weight_decay if decays and recipe.algorithm != "lars" else 0.0,
                "constant": constant,
                "share": share,
                "lars": decays and recipe.algorithm == "lars",
            }
            for (constant, decays, share), parameters in groups.items()
        ]
        self.inner = (
            torch.optim.AdamW(settings, fused=True, capturable=device.type == "cuda")
            if recipe.algorithm == "adamw"
            else torch.optim.SGD(settings, momentum=0.9, fused=True)
        )

    def schedule(self, step: int) -> None:
        self.learning_rate = self.peak * self.recipe.factor(step, self.steps)
        for group in self.inner.param_groups:
            group["lr"].fill_(group["share"] * (self.peak if group["constant"] else self.learning_rate))

    @torch.no_grad()
    def step(self) -> None:
        for group in self.inner.param_groups:
            for weight in group["params"] if group["lars"] else ():
                if weight.grad is None:
                    continue
                update = weight.grad.add_(weight, alpha=self.recipe.weight_decay)
                length, change = weight.norm(), update.norm()
                update.mul_(torch.where((length > 0) & (change > 0), LARS_TRUST * length / change, 1))
        self.inner.step()

    def state_dict(self) -> dict[str, Any]:
        return {"state": self.inner.state_dict()["state"]}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.inner.load_state_dict({**self.inner.state_dict(), "state": saved["state"]})
