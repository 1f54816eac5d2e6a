"""Whether a new model is shown to be about as good as an old one. Too few data show nothing, and so fail."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from monai_siaug.stats.intervals import Bootstrap, Interval, interval
from monai_siaug.stats.metrics import well_supported


class Comparison(NamedTuple):
    """Gains in AUROC on the same resampled patients, for the labels with enough cases."""

    macro: Interval
    by_label: dict[int, Interval]

    def within(self, margin: float) -> bool:
        return self.macro.low > -margin

    def collapsed(self, margin: float) -> list[int]:
        """The labels that fell by more than `margin`, or may have fallen by twice that.

        Demanding the whole interval of each rare finding to lie within `margin` would fail every model.
        """
        return [
            label
            for label, gain in self.by_label.items()
            if not (gain.value >= -margin and gain.low > -2 * margin)
        ]


def compare(
    targets: np.ndarray, new: np.ndarray, old: np.ndarray, patients: ArrayLike, resamples: int = 1000
) -> Comparison | None:
    """None if no label has enough cases."""
    judged = np.flatnonzero(well_supported(targets, patients))
    if not len(judged):
        return None
    bootstrap = Bootstrap(patients, resamples)
    after, before = (bootstrap.areas(targets[:, judged], scores[:, judged])[0] for scores in (new, old))
    gains = after - before
    return Comparison(
        interval(gains.mean(axis=0)), dict(zip(judged.tolist(), map(interval, gains), strict=True))
    )
