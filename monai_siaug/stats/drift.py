"""Whether a group of images differs from a reference group by more than chance.

A signal is a number for each image, NaN where unknown. Its mean is compared by a z test whose variance
allows for several images of one patient (Kish's design effect) and for the reference's own error.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit, ndtri

FEWEST_IMAGES = 30
UNFAMILIAR, AP_VIEW, FEMALE, AGE = "unfamiliar share", "AP share", "female share", "age"
SHARES = (UNFAMILIAR, AP_VIEW, FEMALE)
SCORE, PATTERN = "score: ", "embedding "
# A model's drift output begins with these.
PICTURE_SIGNALS = ("brightness", "contrast", "tone curve", "unfamiliarity")
ONLY_RISES = (UNFAMILIAR, "unfamiliarity")

# In standard deviations. It joins the standard error, so that no number of images makes a trifle an alarm.
TOLERANCE = 0.05
_LEAST_SHARE_DEVIATION = 0.25  # a reference without one unfamiliar image must not make the first an alarm
_LEAST_CORRELATION = 0.3  # between a patient's images, of which a reference may hold few
_MOST_ASSUMED_REPEATS = 12  # for images without a patient id, which are taken to repeat as the reference does


class Baseline(NamedTuple):
    """One signal in the reference group."""

    mean: float
    deviation: float
    error: float  # the mean's standard error
    correlation: float  # between two images of one patient
    repeats: float  # how many images an average image's patient has


class Shift(NamedTuple):
    usual: float  # the baseline's mean
    mean: float
    z: float  # its difference from the baseline's, in standard errors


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
    names = [name for name in reference if name in columns]
    values = np.array([columns[name] for name in names], np.float64).reshape(-1, len(patients))
    known = np.isfinite(values)
    count = known.sum(axis=1)
    usual = Baseline(*np.array([reference[name] for name in names]).reshape(-1, len(Baseline._fields)).T)

    def mean_of(numbers: np.ndarray) -> np.ndarray:
        return numbers.sum(axis=1, where=known) / count.clip(min=1)

    _, owners, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    assumed = np.minimum(usual.repeats, _MOST_ASSUMED_REPEATS)
    repeats = mean_of(np.where(patients < 0, np.c_[assumed], sizes[owners]))
    mean = mean_of(values)
    variance = np.maximum(mean_of(np.square(values - mean[:, None])), usual.deviation**2)
    sampling = variance * (1 + usual.correlation * (repeats - 1)) / count.clip(min=1)
    z = (mean - usual.mean) / np.sqrt(sampling + usual.error**2 + (TOLERANCE * usual.deviation) ** 2)
    found = zip(
        names, map(Shift._make, np.c_[usual.mean, mean, z].tolist()), count >= FEWEST_IMAGES, strict=True
    )
    return {name: shift for name, shift, enough in found if enough}


def z_limit(chance: float, tests: int) -> float:
    """Which any of so many two-sided tests passes with at most that chance, by Bonferroni's bound."""
    return float(-ndtri(chance / 2 / max(tests, 1)))
