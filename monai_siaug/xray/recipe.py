"""The grey steps that an image still needs, as text that can travel in a tensor's metadata.

They are chosen from the whole image, so each is a function of a pixel's value alone, and cropping or
flipping between the steps changes nothing.
"""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from monai_siaug.xray.grey import Display, Lut, Rescale, Stretch, Window
from monai_siaug.xray.image import Xray, apply_modality_lut, chosen_voi

MODALITY, VOI, POLARITY = "modality", "voi", "polarity"
_OPERATORS = {kind.__name__: kind for kind in (Rescale, Lut, Window, Stretch)}


def recipe_of(xray: Xray) -> str:
    display = xray.display
    steps = {
        MODALITY: _plain(display.modality),
        VOI: _plain(chosen_voi(apply_modality_lut(xray))),
        POLARITY: [display.presentation and _plain(display.presentation), display.inverse],
    }
    return json.dumps(steps, default=lambda numbers: numbers.tolist())


def follow(recipe: str, values: np.ndarray, last_step: str) -> tuple[np.ndarray, str]:
    """Apply, in order, the steps up to `last_step` that are not done yet. Also returns what is left."""
    steps = json.loads(recipe)
    while last_step in steps:
        step = next(iter(steps))
        settings = steps.pop(step)
        if step == POLARITY:
            lut, inverse = settings
            values = Display(presentation=lut and _operator(*lut), inverse=inverse).polarised(values)
        else:
            values = _operator(*settings)(values)
    return values, json.dumps(steps)


def _plain(operator: Rescale | Lut | Window | Stretch) -> list[Any]:
    return [type(operator).__name__, asdict(operator)]


def _operator(kind: str, fields: dict[str, Any]) -> Any:
    return _OPERATORS[kind](**fields)
