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
    layer_decay: float = 1.0  # a transformer block's rate, as a share of the next one's

    def factor(self, step: int, steps: int) -> float:
        """A linear rise, then half a cosine."""
        rising = round(self.warm_up * steps)
        if step < rising:
            return (step + 1) / rising
        return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


# A convolutional network's rates would wipe out what a transformer has learnt.
FOR_TRAINED_TRANSFORMERS = Recipe("adamw", 5e-5, weight_decay=0.05, warm_up=0.1, layer_decay=0.9)
