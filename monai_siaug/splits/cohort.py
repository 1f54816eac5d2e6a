"""Images with their targets: what training and evaluation read."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.store import Store
from monai_siaug.splits.sampling import in_fraction
from monai_siaug.splits.split_file import read_split

Part = Literal["pool", "train", "validation", "test", "all"]


@dataclass(frozen=True, eq=False)
class Cohort:
    table: pd.DataFrame
    labels: list[str]
    targets: np.ndarray  # float32 [images, labels]; NaN is unknown
    store: Store
    slots: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, labels: list[str], targets: np.ndarray, store: Store) -> Self:
        return cls(table, labels, targets, store, store.slots(table.digest))

    def __len__(self) -> int:
        return len(self.table)

    @property
    def size(self) -> int:
        return self.store.size

    def pictures(self, indices: np.ndarray) -> np.ndarray:
        """uint8 [len(indices), size, size]"""
        return self.store.pictures(self.slots[np.asarray(indices)])

    def take(self, indices: np.ndarray) -> Self:
        rows = np.arange(len(self))[indices]
        table = self.table.iloc[rows].reset_index(drop=True)
        return replace(self, table=table, targets=self.targets[rows], slots=self.slots[rows])

    def thinned(self, count: int) -> Self:
        """At most `count` images, evenly spaced."""
        return self.take(np.linspace(0, len(self) - 1, min(len(self), count)).astype(int))

    def fraction(self, share: float, seed: int = 0) -> Self:
        """Whole patients, stratified; a smaller share is a subset of a larger one. Weak rows all stay."""
        kept = self.table.weak.to_numpy().copy()
        kept[~kept] = in_fraction(self.table[~kept], self.targets[~kept], share, seed)
        return self.take(kept)

    def fingerprint(self) -> str:
        names = "\0".join([*self.labels, *self.table.digest.tolist()])
        targets, weak = np.nan_to_num(self.targets, nan=-1), np.flatnonzero(self.table.weak)
        return hashlib.sha256(names.encode() + targets.tobytes() + weak.tobytes()).hexdigest()


def external_sites(data: Path = paths.DATA) -> list[str]:
    return sorted(file.stem for file in (data / paths.SPLITS.name / "external").glob("[!.]*.parquet"))


def load_cohort(part: Part, site: str | None = None, data: Path = paths.DATA) -> Cohort:
    """A part of the training set, or of the external set `site`. "all" is every labelled image."""
    splits = Path(data) / paths.SPLITS.name
    if site is not None:
        if site not in (sites := external_sites(Path(data))):
            raise SiaugError(
                f"There is no external set '{site}'. This workspace has: {', '.join(sites) or 'none'}."
            )
        if part == "pool":
            raise SiaugError(f"'{site}' is an external set, and those are never pretrained on.")
        table, labels, targets = read_split(splits / "external" / f"{site}.parquet", part)
    else:
        names = ["train", "validation", "test"] if part == "all" else [part]
        tables, label_lists, arrays = zip(
            *(read_split(splits / f"{name}.parquet") for name in names), strict=True
        )
        table, labels, targets = pd.concat(tables, ignore_index=True), label_lists[0], np.concatenate(arrays)
    return Cohort.of(table, labels, targets, Store(Path(data) / paths.STORE.name))
