"""What a model file says about itself from validation."""

from dataclasses import replace

import numpy as np

from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.export.unfamiliarity import limit_of
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.metrics import selection_auroc

# A 99th percentile rests on a handful of patients, and new ones exceed it several times as often as it says.
# On validation the faults begin at about 1.25 times it.
LIMIT_MARGIN = 1.15


def verdicts(info: ModelInfo, probabilities: np.ndarray) -> dict[str, np.ndarray]:
    """For each label that has a threshold."""
    return {
        label: column.astype(np.float64) >= threshold
        for label, column in zip(info.labels, probabilities.T, strict=True)
        if (threshold := info.thresholds[label]) is not None
    }


def validated(info: ModelInfo, cohort: Cohort, probabilities: np.ndarray, distances: np.ndarray) -> ModelInfo:
    limit = float(limit_of(distances)) * LIMIT_MARGIN
    given = verdicts(info, probabilities[distances <= limit])
    return replace(
        info,
        unfamiliar_limit=limit,
        positive_rates=dict.fromkeys(info.labels)
        | {label: float(row.mean()) for label, row in given.items()},
        validation_auroc=selection_auroc(cohort.targets, probabilities, cohort.table.patient),
    )
