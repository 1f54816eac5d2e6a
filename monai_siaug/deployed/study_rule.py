"""How the images of one study give one answer, for the scorer and for evaluation alike."""

from collections.abc import Mapping, Sequence

import numpy as np

_CERTAIN = 1e-7  # keeps the odds of a float32 probability finite


def is_finding(label: str) -> bool:
    """Training spells every name for a normal chest as No Finding."""
    return label.casefold() != "no finding"


def join_images(
    values: np.ndarray, studies: Sequence | np.ndarray, labels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """From [images, labels] to the sorted study ids and [studies, labels].

    A study has a finding if any image shows it, and is normal only if all are. So the rule is the same for
    probabilities, logits and verdicts of 1 and 0. NaN means no answer, and is passed over.
    """
    ids, study = np.unique(np.asarray(studies), return_inverse=True)
    sign = np.array([1.0 if is_finding(label) else -1.0 for label in labels])
    joined = np.full((len(ids), len(labels)), np.nan)
    np.fmax.at(joined, study, values * sign)
    return ids, joined * sign


def priority(probabilities: Mapping[str, float], thresholds: Mapping[str, float | None]) -> float | None:
    """From 0 to 1, by the finding whose odds are highest beside its threshold's. 0.5 is at the threshold.

    Probabilities alone would always put a common finding before a rare one. None if no finding has a verdict.
    """
    ratios = [
        _odds(probabilities[label]) / _odds(threshold)
        for label, threshold in thresholds.items()
        if threshold is not None and is_finding(label)
    ]
    return max(ratios) / (1 + max(ratios)) if ratios else None


def _odds(probability: float) -> float:
    return max(probability, _CERTAIN) / max(1 - probability, _CERTAIN)
