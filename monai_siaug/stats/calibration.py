"""From validation logits to probabilities that mean what they say, and from those to verdicts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_curve

from monai_siaug.stats.intervals import beats_chance
from monai_siaug.stats.metrics import well_supported

# Per standard deviation of the logits. A slope at or below zero would reverse or erase a label's ranking.
MIN_SLOPE = 0.01

Goal = tuple[float | None, float | None]  # the sensitivity or the specificity that a threshold must reach


class Calibration(NamedTuple):
    """A line for each label, from a logit to the calibrated one."""

    slope: np.ndarray
    offset: np.ndarray

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return expit(self.slope * logits + self.offset)


def platt(targets: np.ndarray, logits: np.ndarray) -> tuple[float, float]:
    known = ~np.isnan(targets)
    positive, logits = targets[known] == 1, logits[known].astype(np.float64)
    # Platt's softened targets keep the slope finite when validation is separated perfectly.
    softened = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    centre, spread = logits.mean(), logits.std() or 1.0
    inputs = np.stack([(logits - centre) / spread, np.ones(len(logits))])

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = line @ inputs
        loss = np.mean(np.logaddexp(0, fitted) - softened * fitted)
        return loss, inputs @ (expit(fitted) - softened) / len(logits)

    bounds = [(MIN_SLOPE, None), (None, None)]
    slope, offset = minimize(loss_and_gradient, [1.0, 0.0], jac=True, bounds=bounds, tol=1e-12).x
    return slope / spread, offset - slope * centre / spread


def fit_calibration(targets: np.ndarray, logits: np.ndarray, patients: ArrayLike) -> Calibration:
    """Platt scaling. Labels with too few cases share one line, fitted to all labels pooled."""
    pooled = platt(targets, logits)
    lines = [
        platt(targets[:, label], logits[:, label]) if supported else pooled
        for label, supported in enumerate(well_supported(targets, patients))
    ]
    return Calibration(*np.array(lines, dtype=np.float32).T.copy())


def fit_threshold(
    targets: np.ndarray,
    probabilities: np.ndarray,
    sensitivity: float | None = None,
    specificity: float | None = None,
) -> float:
    """Positive at or above: the best point of one label that reaches the target, or else Youden's."""
    known = ~np.isnan(targets)
    curve = roc_curve(targets[known], probabilities[known].astype(np.float64), drop_intermediate=False)
    false_rates, sensitivities, cuts = curve  # the first point calls nobody positive
    if sensitivity is not None:
        best = np.argmax(sensitivities >= sensitivity)
    elif specificity is not None:
        best = np.argmax(sensitivities[false_rates <= 1 - specificity + 1e-12])
    else:
        best = 1 + np.argmax((sensitivities - false_rates)[1:])
    # Halfway to the next score down, so that rounding on another machine moves no validation case across.
    return float(np.concatenate([[1], cuts[1:], [0]])[best : best + 2].mean())


def fit_thresholds(
    targets: np.ndarray, probabilities: np.ndarray, patients: ArrayLike, goals: Sequence[Goal]
) -> list[float | None]:
    """A label gets none unless it has enough cases and is shown to beat chance."""
    return [
        fit_threshold(targets[:, label], probabilities[:, label], *goals[label]) if useful else None
        for label, useful in enumerate(beats_chance(targets, probabilities, patients))
    ]
