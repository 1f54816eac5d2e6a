"""Whether a group of images differs from a reference group by more than chance.

A signal is a number for each image, NaN where unknown. Its mean is compared by a z test whose variance
allows for several images of one patient (Kish's design effect) and for the reference's own error.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit

FEWEST_IMAGES = 30
UNFAMILIAR, AP_VIEW, FEMALE, AGE = "unfamiliar share", "AP share", "female share", "age"
SHARES = (UNFAMILIAR, AP_VIEW, FEMALE)
SCORE, PATTERN = "score: ", "embedding "
PICTURE_SIGNALS = ("brightness", "contrast", "unfamiliarity")  # a model's drift output begins with these

# In standard deviations. It joins the standard error, so that no number of images makes a trifle an alarm.
TOLERANCE = 0.05
_LEAST_SHARE_DEVIATION = 0.25  # a reference without one unfamiliar image must not make the first an alarm
_LEAST_CORRELATION = 0.3  # between a patient's images, of which a reference may hold few
_MOST_ASSUMED_REPEATS = 6  # patients return less often within a period than within an archive


class Baseline(NamedTuple):
    """One signal in the reference group."""

    mean: float
    deviation: float
    error: float  # the mean's standard error
    correlation: float  # between two images of one patient
    repeats: float  # how many images an average image's patient has


class Shift(NamedTuple):
    mean: float
    error: float  # the standard error of its difference from the baseline
    z: float


def signals(
    labels: Sequence[str],
    probabilities: np.ndarray,
    drift: np.ndarray,
    refused: ArrayLike,
    table: pd.DataFrame,
) -> dict[str, np.ndarray]:
    """`drift` is the model's output of that name, and `table` has each image's view, sex and age."""
    patterns = [f"{PATTERN}{number}" for number in range(1, drift.shape[1] + 1)]
    scores = logit(probabilities.clip(1e-6, 1 - 1e-6))  # rare findings' probabilities are too skewed
    columns = {
        UNFAMILIAR: refused,
        AP_VIEW: table.view.map({"AP": 1, "PA": 0}),
        FEMALE: table.sex.map({"F": 1, "M": 0}),
        AGE: table.age,
        **dict(zip([*PICTURE_SIGNALS, *patterns], drift.T, strict=False)),
        **{SCORE + label: column for label, column in zip(labels, scores.T, strict=True)},
    }
    return {name: np.asarray(column, np.float32) for name, column in columns.items()}


def patient_codes(patients: ArrayLike) -> np.ndarray:
    """A number from 0 for each patient, and -1 for ""."""
    return pd.factorize(pd.Series(patients).replace("", None))[0]


def _patient_sums(values: np.ndarray, patients: np.ndarray) -> np.ndarray:
    named = patients >= 0
    return np.r_[np.bincount(patients[named], values[named]), values[~named]]


def _baseline(values: np.ndarray, patients: np.ndarray, least_deviation: float) -> Baseline:
    centred = values - values.mean()
    squares = np.square(centred).sum()
    repeats = np.square(_patient_sums(np.ones(len(values)), patients)).sum() / len(values)
    products = np.square(_patient_sums(centred, patients)).sum() - squares
    correlation = np.clip(products / (squares * (repeats - 1) + 1e-12), _LEAST_CORRELATION, 1)
    deviation = max(values.std(ddof=1), least_deviation)
    error = deviation * np.sqrt((1 + correlation * (repeats - 1)) / len(values))
    return Baseline(*map(float, (values.mean(), deviation, error, correlation, repeats)))


def baselines(columns: Mapping[str, np.ndarray], patients: np.ndarray) -> dict[str, Baseline]:
    """For each signal that is known of enough images. `patients` is from `patient_codes`."""
    return {
        name: _baseline(
            values[known].astype(np.float64),
            patients[known],
            _LEAST_SHARE_DEVIATION if name in SHARES else 1e-6,
        )
        for name, values in columns.items()
        if (known := np.isfinite(values)).sum() >= FEWEST_IMAGES
    }


def drift_reference(
    labels: Sequence[str],
    probabilities: np.ndarray,
    drift: np.ndarray,
    refused: ArrayLike,
    table: pd.DataFrame,
) -> dict[str, Any]:
    """For `ModelInfo.drift_reference`: aggregates only. `table` also has each image's patient."""
    found = baselines(signals(labels, probabilities, drift, refused, table), patient_codes(table.patient))
    return {name: baseline._asdict() for name, baseline in found.items()}


def shifts(
    columns: Mapping[str, np.ndarray], patients: np.ndarray, reference: Mapping[str, Baseline]
) -> dict[str, Shift]:
    """How far each signal's mean is from the reference's, where both know it of enough images."""
    _, owners, counts = np.unique(patients, return_inverse=True, return_counts=True)
    found = {}
    for name, baseline in reference.items():
        known = np.isfinite(columns.get(name, []))
        if (count := known.sum()) < FEWEST_IMAGES:
            continue
        values = columns[name][known].astype(np.float64)
        assumed = min(baseline.repeats, _MOST_ASSUMED_REPEATS)
        repeats = np.where(patients < 0, assumed, counts[owners])[known].mean()
        variance = (
            max(values.var(), baseline.deviation**2) * (1 + baseline.correlation * (repeats - 1)) / count
        )
        error = float(np.sqrt(variance + baseline.error**2 + (TOLERANCE * baseline.deviation) ** 2))
        found[name] = Shift(mean := float(values.mean()), error, (mean - baseline.mean) / error)
    return found
