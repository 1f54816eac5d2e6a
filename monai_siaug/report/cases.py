"""Each label's best and worst cases, with the exported file's own activation maps."""

from typing import NamedTuple

import numpy as np

from monai_siaug.deployed.heat_map import paint_heat_map
from monai_siaug.deployed.model_file import ACTIVATION_MAPS, OnnxModel
from monai_siaug.report.evidence import Evidence
from monai_siaug.report.page import inline_picture

LARGEST_SIDE = 224


class Case(NamedTuple):
    caption: str
    probability: float
    digest: str
    source: str


def extremes(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, np.intp]:
    present, absent = np.flatnonzero(truth == 1), np.flatnonzero(truth == 0)
    return {
        "Best positive": present[probabilities[present].argmax()],
        "Worst positive": present[probabilities[present].argmin()],
        "Worst negative": absent[probabilities[absent].argmax()],
    }


def cases(model: OnnxModel, evidence: Evidence) -> dict[str, list[Case]]:
    scored = evidence.by_image
    found: dict[str, list[Case]] = {}
    for column in evidence.judged:
        probabilities = scored.probabilities[:, column]
        rows = extremes(scored.targets[:, column], probabilities)
        pictures = scored.cohort.pictures(np.array(list(rows.values())))
        maps = model.run(pictures, [ACTIVATION_MAPS])[0][:, scored.model_columns[column]]
        for (caption, row), picture, activation in zip(rows.items(), pictures, maps, strict=True):
            painted = paint_heat_map(picture, activation)
            painted.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
            digest = scored.cohort.table["digest"].iloc[row]
            case = Case(caption, float(probabilities[row]), digest, inline_picture(painted))
            found.setdefault(scored.labels[column], []).append(case)
    return found
