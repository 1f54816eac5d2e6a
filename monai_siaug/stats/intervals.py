"""95% intervals from resampling patients, since one patient's images are not independent evidence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from monai_siaug.stats.metrics import CHANCE, Ranking, patient_numbers, patients_with, ratio, well_supported

TAIL = 0.025
BLOCK = 64  # resamples scored together: enough to fill vector units, few enough to stay in cache


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def interval(draws: np.ndarray) -> Interval:
    """From a figure on the data as they are, followed by the same figure on each resample."""
    defined = draws[1:][~np.isnan(draws[1:])]
    if not len(defined):
        return Interval(float(draws[0]), np.nan, np.nan)
    low, high = np.quantile(defined, [TAIL, 1 - TAIL])
    return Interval(float(draws[0]), float(low), float(high))


class Bootstrap:
    """Every call sees the same resamples, so the difference between two results is paired.

    Results end in an axis of draws, as `interval` takes them.
    """

    def __init__(self, patients: ArrayLike, resamples: int = 1000, seed: int = 0) -> None:
        self.patients = patient_numbers(patients)
        self.count = int(self.patients.max()) + 1
        self.resamples = resamples
        self.seed = seed

    def _draws(self, figure: Callable[[np.ndarray], ArrayLike]) -> np.ndarray:
        random = np.random.default_rng(self.seed)
        results = [figure(np.ones((self.count, 1)))]
        for start in range(0, self.resamples, BLOCK):
            picks = random.integers(self.count, size=(min(BLOCK, self.resamples - start), self.count))
            times_picked = [np.bincount(picked, minlength=self.count) for picked in picks]
            results.append(figure(np.stack(times_picked, axis=1, dtype=np.float64)))
        return np.concatenate(results, axis=-1)

    def areas(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """AUROC and average precision, [2, labels, draws]."""
        rankings = [Ranking(*label, self.patients) for label in zip(targets.T, scores.T, strict=True)]
        if not rankings:
            return np.empty((2, 0, 1 + self.resamples))
        return self._draws(lambda weights: np.stack([each.areas(weights) for each in rankings], axis=1))

    def ratios(self, parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
        """The sum of each [images, columns] part over the sum of its whole, [columns, draws]."""
        images = np.arange(len(self.patients))
        owners = csr_array((np.ones(len(images)), (self.patients, images)))
        part, whole = (owners @ parts).T, (owners @ wholes).T
        return self._draws(lambda weights: ratio(part @ weights, whole @ weights))

    def proportions(self, hits: np.ndarray, among: np.ndarray) -> list[Interval]:
        """For each column of two boolean arrays, the share of `among` that is also in `hits`.

        Resampling 12 hits of 12 would claim certainty, so all or none takes the exact binomial bound.
        """
        intervals = [interval(draws) for draws in self.ratios(hits & among, among)]
        bounds = TAIL ** (1 / patients_with(among, self.patients).clip(min=1))
        return [
            {0.0: Interval(0.0, 0.0, 1 - bound), 1.0: Interval(1.0, bound, 1.0)}.get(found.value, found)
            for found, bound in zip(intervals, bounds.tolist(), strict=True)
        ]


def beats_chance(targets: np.ndarray, scores: np.ndarray, patients: ArrayLike) -> np.ndarray:
    """The labels with enough cases whose AUROC's whole interval lies above 0.5."""
    shown = well_supported(targets, patients)
    aurocs = Bootstrap(patients).areas(targets[:, shown], scores[:, shown])[0]
    shown[shown] = [interval(draws).low > CHANCE for draws in aurocs]
    return shown
