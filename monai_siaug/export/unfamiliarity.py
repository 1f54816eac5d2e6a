"""How unlike the training images a picture is, from the mean of its next-to-deepest features."""

from dataclasses import dataclass

import numpy as np

FAMILIAR_SHARE = 0.99
SHRINKAGE = 0.05
# A 99th percentile rests on a handful of patients, and new ones exceed it several times as often as it says.
# Wrong pictures are the picture check's business, so this limit can leave room for other hospitals' films.
LIMIT_MARGIN = 1.3


@dataclass(frozen=True)
class Unfamiliarity:
    """The Mahalanobis distance, scaled to be suspect from 1 on."""

    centre: np.ndarray  # [features]
    whitening: np.ndarray  # [features, features]

    def __call__(self, appearance: np.ndarray) -> np.ndarray:
        return np.linalg.norm((appearance - self.centre) @ self.whitening, axis=1)


def _usual_reach(distances: np.ndarray) -> float:
    return float(np.quantile(distances, FAMILIAR_SHARE, method="higher"))


def unfamiliar_limit(distances: np.ndarray, faulty: np.ndarray) -> float:
    """Pictures that fail the picture check must not widen it."""
    return _usual_reach(distances if faulty.all() else distances[~faulty]) * LIMIT_MARGIN


def fit_unfamiliarity(training: np.ndarray, validation: np.ndarray) -> Unfamiliarity:
    """Each argument holds appearances."""
    centre = training.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(np.cov(training, rowvar=False, bias=True))
    whitening = axes / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-12)
    # Scaled on validation, because the images that a covariance was fitted to look too familiar.
    whitening /= _usual_reach(Unfamiliarity(centre, whitening)(validation)) + 1e-12
    return Unfamiliarity(centre.astype(np.float32), whitening.astype(np.float32))
