"""Each period's images, all together and by scanner, tested against their reference."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from monai_siaug.monitor.history import History
from monai_siaug.stats import drift
from monai_siaug.stats.drift import Baseline, Shift

ALL = "All images"
# Of a false alarm in one period: once for all images together, and once more shared by the scanners.
# It is well under what is tolerable, since a few patients with very many images make the tails heavy.
FALSE_ALARM_CHANCE = 0.003
FEWEST_OWN, MOST_OWN = 200, 1000  # images in a reference that is made of a trend's own first periods


@dataclass(frozen=True)
class Point:
    """One period of one trend."""

    period: pd.Period
    scored: int
    unfamiliar: int
    failed: int
    shifts: dict[str, Shift]  # empty with too few images
    limit: float

    @property
    def changes(self) -> list[str]:
        """The signals beyond the limit, the furthest first. To be more familiar is no harm."""
        beyond = [
            name
            for name, shift in self.shifts.items()
            if (shift.z if name in drift.ONLY_RISES else abs(shift.z)) > self.limit
        ]
        return sorted(beyond, key=lambda name: -abs(self.shifts[name].z))

    def furthest(self, *prefixes: str) -> float | None:
        """The largest distance, in standard errors, of the signals whose names begin so."""
        return max((abs(s.z) for name, s in self.shifts.items() if name.startswith(prefixes)), default=None)


@dataclass(frozen=True)
class Trend:
    name: str
    reference: dict[str, Baseline]
    own_until: pd.Period | None  # if the reference is the trend's own first periods, the last of them
    points: list[Point]


class _Images:
    """The signals of all images, from which a trend takes some rows."""

    def __init__(self, history: History) -> None:
        table = history.table
        self.periods = table.period
        self.scored = (table.status != "failed").to_numpy()
        self.refused = (table.status == "unfamiliar").to_numpy()
        labels = history.info["labels"]
        self.signals = drift.signals(labels, history.probabilities, history.drift, self.refused, table)
        self.patients = drift.patient_codes(table.patient)

    def _among(self, rows: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        return {name: values[rows] for name, values in self.signals.items()}, self.patients[rows]

    def trend(
        self, name: str, rows: np.ndarray, reference: dict[str, Baseline], learn: bool, chance: float
    ) -> Trend:
        """With `learn`, the first periods without a change take the place of `reference`."""
        points, own, own_until, stale = [], rows[:0], None, False
        for period, positions in positions_by(self.periods.iloc[rows]).items():
            some = rows[positions][self.scored[rows[positions]]]
            shifts = {}
            if len(some) >= drift.FEWEST_IMAGES:
                if stale:
                    reference, stale = drift.baselines(*self._among(own)), False
                shifts = drift.shifts(*self._among(some), reference)
            counts = len(some), int(self.refused[some].sum()), len(positions) - len(some)
            points.append(Point(period, *counts, shifts, drift.z_limit(chance, len(reference))))
            if learn and len(own) < MOST_OWN and not points[-1].changes:
                own, own_until = np.r_[own, some], period
                stale = len(own) >= FEWEST_OWN
        return Trend(name, reference, own_until, points)


def trends(history: History) -> list[Trend]:
    """All images first, and then each scanner if there are several.

    A scanner is compared with its own first periods, since a ward's portable always differs from the mix.
    Until it has enough of them, only its unfamiliar share is tested.
    """
    images, table = _Images(history), history.table
    carried = {name: Baseline(**each) for name, each in history.info.get("drift_reference", {}).items()}
    at_first = {name: each for name, each in carried.items() if name == drift.UNFAMILIAR}
    scanners = sorted(
        positions_by(table.scanner.where(images.scored)).items(), key=lambda each: -len(each[1])
    )
    found = [images.trend(ALL, np.arange(len(table)), carried, not carried, FALSE_ALARM_CHANCE)]
    if len(scanners) > 1:
        found += [
            images.trend(*each, at_first, True, FALSE_ALARM_CHANCE / len(scanners)) for each in scanners
        ]
    return found


def positions_by(keys: pd.Series) -> dict:
    """The positions of each key, in the keys' order."""
    return dict(sorted(keys.groupby(keys).indices.items()))


def current_periods(everything: Trend, today: date) -> list[pd.Period]:
    """Those whose alarms count now: the latest that could be tested, and the one before while it lasts."""
    tested = [point.period for point in everything.points if point.shifts]
    if tested and tested[-1].end_time.date() >= today:
        return tested[-2:]
    return tested[-1:]
