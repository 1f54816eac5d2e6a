"""ROC, precision-recall and reliability curves of one label, thinned to what a plot can show."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from monai_siaug.report.evidence import Evidence

MOST_POINTS = 200
IMAGES_PER_BIN = 40

Curve = tuple[np.ndarray, np.ndarray]


def _thinned(x: np.ndarray, y: np.ndarray, progress: np.ndarray) -> Curve:
    kept = np.unique(np.searchsorted(progress, np.linspace(0, progress[-1], MOST_POINTS)))
    return x[kept], y[kept]


def roc(truth: np.ndarray, probabilities: np.ndarray) -> Curve:
    false_rate, sensitivity, _ = roc_curve(truth, probabilities)
    return _thinned(false_rate, sensitivity, false_rate + sensitivity)


def precision_recall(truth: np.ndarray, probabilities: np.ndarray) -> Curve:
    precision, recall, _ = precision_recall_curve(truth, probabilities)
    # Highest threshold first, less the made-up end point at recall 0.
    precision, recall = precision[-2::-1], recall[-2::-1]
    found = recall > 0
    return _thinned(recall[found], precision[found], recall[found])


def reliability(truth: np.ndarray, probabilities: np.ndarray) -> Curve:
    bins = int(np.clip(len(truth) // IMAGES_PER_BIN, 3, 10))
    observed, predicted = calibration_curve(truth, probabilities.clip(0, 1), n_bins=bins, strategy="quantile")
    return predicted, observed


class Kind(NamedTuple):
    title: str
    x: str
    y: str
    trace: Callable[[np.ndarray, np.ndarray], Curve]


KINDS = {
    "roc": Kind("ROC", "false_positive_rate", "sensitivity", roc),
    "precision_recall": Kind("Precision and recall", "recall", "precision", precision_recall),
    "reliability": Kind(
        "Reliability (square-root axes)", "predicted_probability", "observed_rate", reliability
    ),
}


def curves(evidence: Evidence, kind: Kind) -> dict[int, Curve]:
    """By column, for the labels with enough cases."""
    traced = {}
    for column in evidence.judged:
        truth, probabilities = evidence.scored.targets[:, column], evidence.scored.probabilities[:, column]
        known = ~np.isnan(truth)
        traced[column] = kind.trace(truth[known], probabilities[known].astype(np.float64))
    return traced
