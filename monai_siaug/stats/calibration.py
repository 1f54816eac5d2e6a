"""From validation logits to probabilities that mean what they say, and from those to verdicts."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_curve

from monai_siaug.stats.metrics import well_supported

# Per standard deviation of the logits. A slope at or below zero would reverse or erase a label's ranking.
MIN_SLOPE = 0.01


def _platt(targets: np.ndarray, logits: np.ndarray) -> tuple[float, float]:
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


def fit_calibration(
    targets: np.ndarray, logits: np.ndarray, patients: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Slope and offset for each label, so that its probability is sigmoid(slope * logit + offset).

    Labels with too few cases share one line, fitted to all labels pooled.
    """
    pooled = _platt(targets, logits)
    lines = [
        _platt(targets[:, label], logits[:, label]) if supported else pooled
        for label, supported in enumerate(well_supported(targets, patients))
    ]
    slope, offset = np.array(lines, dtype=np.float32).T.copy()
    return slope, offset


def _threshold(targets: np.ndarray, probabilities: np.ndarray, target_sensitivity: float | None) -> float:
    known = ~np.isnan(targets)
    curve = roc_curve(targets[known], probabilities[known].astype(np.float64), drop_intermediate=False)
    false_rate, sensitivity, cuts = (column[1:] for column in curve)  # the first point calls nobody positive
    if target_sensitivity is None:
        best = np.argmax(sensitivity - false_rate)
    else:
        best = np.argmax(sensitivity >= target_sensitivity)
    # Halfway to the next score down, so that rounding on another machine moves no validation case across.
    return float(cuts[best : best + 2].mean()) if best + 1 < len(cuts) else float(cuts[best] / 2)


def fit_thresholds(
    targets: np.ndarray, probabilities: np.ndarray, patients: ArrayLike, target_sensitivity: float | None
) -> list[float | None]:
    """Positive at or above: Youden's point, or the most specific one that reaches the target sensitivity.

    A label with too few cases gets none.
    """
    return [
        _threshold(targets[:, label], probabilities[:, label], target_sensitivity) if supported else None
        for label, supported in enumerate(well_supported(targets, patients))
    ]
