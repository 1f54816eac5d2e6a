"""Multi-label metrics on [images, labels] arrays. A NaN target is unknown and counts nowhere."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from monai_siaug.errors import SiaugError

MIN_PATIENTS = 10
CHANCE = 0.5


def patient_numbers(patients: ArrayLike) -> np.ndarray:
    """In order of first appearance, so that no result depends on the secret behind the pseudonyms."""
    _, firsts, numbers = np.unique(np.asarray(patients), return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[numbers]


def patients_with(chosen: np.ndarray, patients: ArrayLike) -> np.ndarray:
    """For each column of a boolean array, how many patients have an image in it."""
    numbers = patient_numbers(patients)
    return np.array([len(np.unique(numbers[column])) for column in chosen.T], dtype=int)


def well_supported(targets: np.ndarray, patients: ArrayLike) -> np.ndarray:
    """The labels with enough positive and negative patients for a figure to mean something."""
    rarer = np.minimum(patients_with(targets == 1, patients), patients_with(targets == 0, patients))
    return rarer >= MIN_PATIENTS


def require_support(targets: np.ndarray, patients: ArrayLike, part: str = "validation") -> np.ndarray:
    """`well_supported`, where a choice hangs on it. It needs no model, so training can ask first."""
    supported = well_supported(targets, patients)
    if not supported.any():
        positive, negative = patients_with(targets == 1, patients), patients_with(targets == 0, patients)
        nearest = np.argmax(np.minimum(positive, negative))
        raise SiaugError(
            f"No label has {MIN_PATIENTS} positive and {MIN_PATIENTS} negative patients in the {part} set "
            f"(the nearest has {positive[nearest]} and {negative[nearest]}), so any choice between models "
            "would be chance. Label more patients, or raise split.validation in params.yaml."
        )
    return supported


def ratio(part: ArrayLike, whole: ArrayLike) -> np.ndarray:
    """A share that is NaN, without a warning, where there is nothing to take a share of."""
    with np.errstate(invalid="ignore"):
        return np.asarray(part) / np.asarray(whole)


class Ranking:
    """One label's images, sorted once, so that any weighting of the patients is scored without sorting.

    Both curves bend only at a positive's score. The images are binned at those scores, highest first,
    in sparse [bins, patients] counts, and a product with the weights fills the bins of many resamples.
    """

    def __init__(self, targets: np.ndarray, scores: np.ndarray, patients: np.ndarray) -> None:
        descending = -scores.astype(np.float64)
        levels = np.append(np.unique(descending[targets == 1]), np.inf)
        bins = np.searchsorted(levels, descending).clip(max=len(levels) - 1)
        shape = (len(levels), patients.max(initial=-1) + 1)

        def counts(chosen: np.ndarray) -> csr_array:
            return csr_array((np.ones(chosen.sum()), (bins[chosen], patients[chosen])), shape=shape)

        self.positives = counts(targets == 1)
        self.negatives = counts(targets == 0)
        self.tied_negatives = counts((targets == 0) & (levels[bins] == descending))
        self.broken = np.isnan(scores[~np.isnan(targets)]).any()

    def areas(self, weights: np.ndarray) -> np.ndarray:
        """AUROC and average precision, [2, resamples], for weights of shape [patients, resamples]."""
        positives = self.positives @ weights
        true = positives.cumsum(axis=0)
        false = (self.negatives @ weights).cumsum(axis=0)
        outranked_by = false - self.tied_negatives @ weights / 2
        auroc = 1 - ratio(np.einsum("br,br->r", positives, outranked_by), true[-1] * false[-1])
        precision = true / np.maximum(true + false, 1)
        average_precision = ratio(np.einsum("br,br->r", positives, precision), true[-1])
        return np.where(np.isnan(auroc) | self.broken, np.nan, [auroc, average_precision])


def label_aurocs(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """NaN for a label that lacks positives or negatives, or whose scores hold NaN."""
    everyone, once = np.zeros(len(targets), dtype=int), np.ones((min(len(targets), 1), 1))
    columns = zip(targets.T, scores.T, strict=True)
    return np.array([Ranking(truth, score, everyone).areas(once)[0, 0] for truth, score in columns])


def selection_auroc(targets: np.ndarray, scores: np.ndarray, patients: ArrayLike) -> float:
    """The figure behind every choice: mean AUROC over the well supported labels."""
    return float(label_aurocs(targets, scores)[require_support(targets, patients)].mean())


def hamming_errors(targets: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each image, its wrong calls at probability 0.5, and its known labels."""
    known = ~np.isnan(targets)
    return (known & ((probabilities >= 0.5) != targets)).sum(axis=1), known.sum(axis=1)


def ranking_errors(targets: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each image, the share of its (present, absent) label pairs in the wrong order, and whether it
    counts. As in scikit-learn a tie is wrong, and a labelled image with no such pair scores 0."""
    present, absent = targets == 1, targets == 0
    wrong = np.zeros(len(targets))
    for label in range(targets.shape[1]):
        wrong += present[:, label] * (absent & (scores >= scores[:, [label]])).sum(axis=1)
    pairs = present.sum(axis=1) * absent.sum(axis=1)
    return wrong / np.maximum(pairs, 1), (present | absent).any(axis=1)


def number(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else round(float(value), 6)


def headline_figures(
    targets: np.ndarray, probabilities: np.ndarray, patients: ArrayLike | None = None
) -> dict[str, Any]:
    """Figures ready for JSON, with None for a label with too few cases. `auroc` is in column order.

    Without `patients`, every image is its own patient.
    """
    supported = well_supported(targets, np.arange(len(targets)) if patients is None else patients)
    aurocs = np.where(supported, label_aurocs(targets, probabilities), np.nan)

    def mean(errors: np.ndarray, counted: np.ndarray) -> float | None:
        return number(float(ratio(errors.sum(), counted.sum())))

    return {
        "macro_auroc": mean(aurocs[supported], supported),
        "auroc": [number(auroc) for auroc in aurocs],
        "hamming_loss": mean(*hamming_errors(targets, probabilities)),
        "ranking_error": mean(*ranking_errors(targets, probabilities)),
    }
