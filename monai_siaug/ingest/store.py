"""Decoded pictures in a few large shards, and an index of the files that they came from.

The index is the only truth: pixels reach the disk before the index names them, and whatever it does
not name is wiped when the store is next opened for writing. So a kill at any moment costs only time.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from monai_siaug.errors import SiaugError
from monai_siaug.ingest.shards import Shards, digest_of
from monai_siaug.storage.parquet import read_parquet, write_parquet
from monai_siaug.storage.presence import is_there
from monai_siaug.xray.version import PIXEL_PIPELINE, check_pipeline

INDEX = "index.parquet"
SHARD_BYTES = 1 << 30
FILE_KEY = ["location", "bytes", "modified"]
HEADER_TEXT = [
    "sop_instance_uid", "study_instance_uid", "accession_number", "patient_id", "sex", "view", "manufacturer",
    "study_date",
]  # fmt: skip
_BLANK: dict[str, Any] = {"location": b"", "bytes": 0, "modified": 0, "slot": -1, "age": None, "rules": 0}
_BLANK |= dict.fromkeys(["outcome", "reason", "digest", *HEADER_TEXT], "")
_TYPES = {"bytes": "int64", "modified": "int64", "slot": "int64", "age": "float32", "rules": "int16"}


def _frame(records: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(records, columns=list(_BLANK)).astype(_TYPES)


def _digests_by_slot(index: pd.DataFrame) -> np.ndarray:
    """Empty text marks a free slot."""
    stored = index[index.slot >= 0]
    digests = np.full(stored.slot.to_numpy().max(initial=-1) + 1, "", object)
    digests[stored.slot] = stored.digest
    return digests


def _read_index(folder: Path, columns: list[str] | None = None) -> tuple[pd.DataFrame, dict[str, Any]]:
    index, facts = read_parquet(folder / INDEX, columns)
    check_pipeline(facts.get("pipeline", 1))
    # Release 0.1.0 stated a hash of its source files, which were pixel pipeline 1.
    return index, {
        "size": facts["size"],
        "per_shard": facts["per_shard"],
        "pipeline": facts.get("pipeline", 1),
    }


class Store:
    """Reads pictures by slot, through memory maps. Each is checked against its digest when first read."""

    def __init__(self, folder: Path, *, one_pass: bool = False) -> None:
        """With `one_pass`, pictures that have been read do not count towards the process's memory."""
        index, facts = _read_index(folder, ["digest", "slot"])
        self._one_pass = one_pass
        self.folder = folder
        self.size: int = facts["size"]
        self.pixel_pipeline: int = facts["pipeline"]
        self._shards = Shards(folder, self.size, facts["per_shard"])
        self._slots = index[index.slot >= 0].drop_duplicates("digest").set_index("digest").slot
        self._digests = _digests_by_slot(index)
        self._checked = np.zeros(len(self._digests), bool)
        try:
            self._maps = self._shards.maps(len(self._digests))
        except FileNotFoundError, ValueError:
            raise self._damaged() from None

    def slots(self, digests: pd.Series) -> np.ndarray:
        found = self._slots.index.get_indexer(digests)
        if (found < 0).any():
            raise SiaugError(
                f"{self.folder} lacks {(found < 0).sum()} images of this split. Run `dvc repro`."
            )
        return self._slots.to_numpy()[found]

    def pictures(self, slots: np.ndarray) -> np.ndarray:
        pictures = np.empty((len(slots), self.size, self.size), np.uint8)
        shards, rows = np.divmod(slots, self._shards.per_shard)
        maps = self._shards.maps(len(self._digests)) if self._one_pass else self._maps
        for number in np.unique(shards):
            here = shards == number
            pictures[here] = maps[number][rows[here]]
        for row in np.flatnonzero(~self._checked[slots]):
            if digest_of(pictures[row]) != self._digests[slots[row]]:
                raise self._damaged()
        self._checked[slots] = True
        return pictures

    def _damaged(self) -> SiaugError:
        self._shards.forget_checks()  # DVC then sees a change and runs ingest, which checks every shard
        return SiaugError(
            f"{self.folder} has lost pixels. Run `dvc repro`, which decodes those images again."
        )


class StoreWriter:
    """Adds and erases pictures. A store keeps its pixel pipeline unless another, or another size, is wanted.

    Opening forgets the files whose pictures are damaged, so that they count as new.
    """

    def __init__(self, folder: Path, size: int, pipeline: int | None = None) -> None:
        check_pipeline(pipeline or PIXEL_PIPELINE)
        self.folder = folder
        self._pending: list[dict[str, Any]] = []
        index, self._facts = _read_index(folder) if is_there(folder / INDEX) else (_frame([]), {})
        if self._facts.get("size") != size or pipeline not in (None, self._facts["pipeline"]):
            index = _frame([])
            self._facts = {"size": size, "per_shard": SHARD_BYTES // size**2}
            self._facts["pipeline"] = pipeline or PIXEL_PIPELINE
            write_parquet(index, folder / INDEX, **self._facts)
        self.index = index.assign(**{name: blank for name, blank in _BLANK.items() if name not in index})
        self.pixel_pipeline: int = self._facts["pipeline"]
        self._shards = Shards(folder, size, self._facts["per_shard"])
        self._slots: dict[str, int] = {}
        self._free: list[int] = []
        damaged = self.index.slot.isin(self._check())
        self.damaged_files = int(damaged.sum())
        self.keep_only(~damaged.to_numpy())

    def add(self, record: dict[str, Any], picture: np.ndarray | None = None) -> dict[str, Any]:
        """Record one file, with a new picture or the digest of a stored one. Equal pictures share a slot."""
        record = _BLANK | record
        if picture is not None:
            digest = record["digest"] = digest_of(picture)
            if digest not in self._slots:
                self._slots[digest] = self._free.pop() if self._free else len(self._slots)
                self._shards.write(self._slots[digest], picture)
        record["slot"] = self._slots.get(record["digest"], -1)
        self._pending.append(record)
        return record

    def commit(self) -> None:
        if self._pending:
            added = _frame(self._pending)
            index = pd.concat([self.index, added], ignore_index=True) if len(self.index) else added
            self._write_index(index.drop_duplicates(FILE_KEY, keep="last"))
            self._pending = []

    def keep_only(self, rows: np.ndarray) -> None:
        """Erase the other rows of the committed index, and every picture that no row is left for."""
        kept = self.index[rows]
        digests = _digests_by_slot(kept)
        for slot in {*self._slots.values(), *self.index.slot} - {*kept.slot, -1}:
            self._shards.wipe(slot)
        if len(kept) < len(self.index):
            self._write_index(kept)
        self._shards.resize(len(digests))
        self._shards.note_checked()
        self._slots = {digest: slot for slot, digest in enumerate(digests) if digest}
        self._free = np.flatnonzero(digests == "")[::-1].tolist()

    def _write_index(self, index: pd.DataFrame) -> None:
        self._shards.sync()
        self.index = index
        write_parquet(index, self.folder / INDEX, **self._facts)

    def _check(self) -> list[int]:
        """The slots whose pictures are damaged. What a killed run left in free slots is wiped."""
        digests, damaged = _digests_by_slot(self.index), []
        self._shards.resize(len(digests))
        unchecked = self._shards.unchecked(len(digests))
        for slot, picture in tqdm(unchecked, "Checking", unit="picture", delay=2, leave=False, disable=None):
            if not digests[slot] and picture.any():
                self._shards.wipe(slot)
            elif digests[slot] and digest_of(picture) != digests[slot]:
                damaged.append(slot)
        return damaged
