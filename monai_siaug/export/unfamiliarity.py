"""How unlike the training images a picture is, from the mean of its next-to-deepest features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monai_siaug.export.trunk import FeatureReader, sample
from monai_siaug.export.validation import limit_of
from monai_siaug.splits.cohort import Cohort

TRAINING_IMAGES = 2000
FAULT_IMAGES = 48
SHRINKAGE = 0.05

# What goes wrong between a detector and a file. A mirrored chest is too like a chest to be told this way.
FAULTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "inverted": lambda pictures: 255 - pictures,
    "turned left": lambda pictures: np.rot90(pictures, 1, (1, 2)),
    "turned right": lambda pictures: np.rot90(pictures, 3, (1, 2)),
    "turned over": lambda pictures: np.rot90(pictures, 2, (1, 2)),
    "flipped": lambda pictures: pictures[:, ::-1],
}


@dataclass(frozen=True)
class Unfamiliarity:
    """The larger of the Mahalanobis distance and the distance along the way to each known fault.

    The first catches the unforeseen. But a small encoder sees an inverted chest as a step in just one of
    hundreds of directions, which the sum over them all drowns. Both are scaled to be suspect from 1 on.
    """

    centre: np.ndarray  # [features]
    whitening: np.ndarray  # [features, features]
    faults: np.ndarray  # [features, faults], in whitened features

    def __call__(self, appearance: np.ndarray) -> np.ndarray:
        white = (appearance - self.centre) @ self.whitening
        return np.maximum(np.linalg.norm(white, axis=1), (white @ self.faults).max(axis=1))


def from_features(training: np.ndarray, faulty: list[np.ndarray], validation: np.ndarray) -> Unfamiliarity:
    """Each argument holds appearances; `faulty` has an array for each kind of fault."""
    centre = training.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(np.cov(training, rowvar=False, bias=True))
    whitening = axes / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-12)
    # Scaled on validation, because the images that a covariance was fitted to look too familiar.
    whitening /= limit_of(np.linalg.norm((validation - centre) @ whitening, axis=1)) + 1e-12
    steps = (np.stack([features.mean(axis=0) for features in faulty]) - centre) @ whitening
    lengths = np.linalg.norm(steps, axis=1) + 1e-12
    directions = steps.T / lengths
    # Halfway to the fault, or beyond the ordinary images if they reach further than that.
    borders = np.maximum(lengths / 2, limit_of((validation - centre) @ whitening @ directions))
    return Unfamiliarity(*(array.astype(np.float32) for array in (centre, whitening, directions / borders)))


def fit_unfamiliarity(read: FeatureReader, training: Cohort, validation: np.ndarray) -> Unfamiliarity:
    few = sample(training, FAULT_IMAGES)
    faulty = [read(few, f"Training images, {name}", fault).appearance for name, fault in FAULTS.items()]
    return from_features(
        read(sample(training, TRAINING_IMAGES), "Training images").appearance, faulty, validation
    )
