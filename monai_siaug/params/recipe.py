"""An optimiser's settings and its learning-rate schedule."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    algorithm: Literal["sgd", "lars", "adamw"]
    learning_rate: float
    weight_decay: float
    warm_up: float = 0.0  # share of the run
    per_256_images: bool = False  # scale the rate with the batch
    constant_for: str | None = None  # a submodule whose rate does not decay
    layer_decay: float = 1.0  # a block's rate, as a share of the next one's

    def factor(self, step: int, steps: int) -> float:
        """A linear rise, then half a cosine."""
        rising = round(self.warm_up * steps)
        if step < rising:
            return (step + 1) / rising
        return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def layer_wise(last_blocks_rate: float) -> Recipe:
    """For a trained transformer or ConvNeXt, whose knowledge a ResNet's rates would wipe out."""
    return Recipe("adamw", last_blocks_rate, weight_decay=0.05, warm_up=0.1, layer_decay=0.9)
