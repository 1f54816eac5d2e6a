"""Cross-validation, which lets the training patients share in every choice when labels are few.

Each is scored by a model that was trained like the candidate, but without that patient's fold.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError, refuse_newer
from monai_siaug.params import Training
from monai_siaug.splits.cohort import Cohort
from monai_siaug.storage.atomic import replacing

FORMAT = 1
FEW_IMAGES = 3000
USUAL_FOLDS = 3
FILE = "out-of-fold.npz"


def fold_count(settings: Training, images: int) -> int:
    asked = settings.selection.folds
    return USUAL_FOLDS * (images <= FEW_IMAGES and settings.allows_folds) if asked == "auto" else asked


@dataclass(frozen=True, eq=False)
class Folds:
    training: Cohort
    count: int  # 0 without cross-validation

    @classmethod
    def of(cls, training: Cohort, settings: Training) -> Folds:
        return cls(training, fold_count(settings, len(training)))

    def held_out(self, fold: int | None) -> np.ndarray:
        """Rows are in the order of their pictures' digests, so patients are dealt out at random."""
        numbers = pd.factorize(self.training.table.patient)[0]
        return np.zeros(len(numbers), bool) if fold is None else numbers % self.count == fold

    def without(self, fold: int | None) -> Cohort:
        return self.training.take(~self.held_out(fold))

    @property
    def judged(self) -> np.ndarray:
        """Weak labels only ever train."""
        return ~self.training.table.weak.to_numpy() & bool(self.count)

    def tuning(self, validation: Cohort) -> Cohort:
        """All the images that choices are made on: validation's, then those with out-of-fold scores."""
        both = [validation, self.training.take(self.judged)]
        table = pd.concat([each.table for each in both], ignore_index=True)
        targets, slots = (
            np.concatenate([getattr(each, name) for each in both]) for name in ("targets", "slots")
        )
        return Cohort(table, validation.labels, targets, validation.store, slots)

    def out_of_fold(self, scores: Callable[[int], list[np.ndarray]]) -> np.ndarray:
        """`scores` gives a fold's model's logits on that fold and on validation, whose mean becomes zero.

        The more positives a fold holds, the fewer its model saw and the lower it scores. Pooled as they
        are, the folds of a weak model would rank worse than chance.
        """
        logits = np.zeros_like(self.training.targets)
        for fold in range(self.count):
            held_out, on_validation = scores(fold)
            logits[self.held_out(fold)] = held_out - on_validation.mean(0)
        return logits

    def pooled(self, on_validation: np.ndarray, out_of_fold: np.ndarray) -> np.ndarray:
        """For each image of `tuning`."""
        return np.concatenate([on_validation, out_of_fold[self.judged] + on_validation.mean(0)])

    def save(self, logits: np.ndarray, folder: Path) -> None:
        with replacing(folder / FILE) as scratch:
            np.savez(scratch, format=FORMAT, logits=logits, fingerprint=self.training.fingerprint())

    def logits(self, on_validation: np.ndarray, weights: Mapping[str, float]) -> np.ndarray:
        """For each image of `tuning`, from the mean of these candidates, each times its weight."""
        if not self.count:
            return on_validation
        each = [weight * self._load(paths.candidate(name) / FILE) for name, weight in weights.items()]
        return self.pooled(on_validation, np.mean(each, axis=0))

    def _load(self, file: Path) -> np.ndarray:
        if file.is_file():
            with np.load(file) as stored:
                refuse_newer(file, stored["format"], FORMAT)
                if stored["fingerprint"] == self.training.fingerprint():
                    return stored["logits"]
        raise SiaugError(f"{file} is missing, or was made from other training images. Run `dvc repro`.")
