"""Decoded pictures in a few append-only shards, and an index of the files that they came from.

The index is the only truth: pixels reach the disk before the index names them, and whatever it does
not name is cut off when the store is next opened for writing. So a kill at any moment costs only time.
"""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.storage.parquet import read_parquet, write_parquet
from monai_siaug.xray import PIXEL_PIPELINE

INDEX = "index.parquet"
SHARD_BYTES = 1 << 30
FILE_KEY = ["location", "bytes", "modified"]
HEADER_TEXT = [
    "sop_instance_uid", "study_instance_uid", "accession_number", "patient_id", "sex", "view", "manufacturer",
    "study_date",
]  # fmt: skip
_TEXT = ["outcome", "reason", "digest", *HEADER_TEXT]
_BLANK: dict[str, Any] = {"location": b"", "bytes": 0, "modified": 0, "slot": -1, "age": None, "rules": 0}
_BLANK |= dict.fromkeys(_TEXT, "")
_TYPES = {"bytes": "int64", "modified": "int64", "slot": "int64", "age": "float32", "rules": "int16"}


def _shard(folder: Path, number: int) -> Path:
    return folder / f"pixels-{number:05d}.u8"


def _damaged(folder: Path) -> SiaugError:
    return SiaugError(f"{folder} has lost pixels. Delete it and run `dvc repro` to decode the images again.")


def _frame(records: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(records, columns=list(_BLANK)).astype(_TYPES)


def read_index(folder: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The index in today's columns. Release 0.1.0 kept no dates, and its only pixel pipeline was 1."""
    index, facts = read_parquet(folder / INDEX)
    index = index.assign(**{name: blank for name, blank in _BLANK.items() if name not in index})
    facts = {name: facts[name] for name in ("size", "per_shard")} | {"pipeline": facts.get("pipeline", 1)}
    return index[list(_BLANK)].astype(_TYPES), facts


class Store:
    """Reads pictures by slot, through memory maps."""

    def __init__(self, folder: Path) -> None:
        index, facts = read_parquet(folder / INDEX, ["digest", "slot"])
        self.folder = folder
        self.size: int = facts["size"]
        self.pixel_pipeline: int = facts.get("pipeline", 1)
        self._per_shard: int = facts["per_shard"]
        self._slots = index[index.slot >= 0].drop_duplicates("digest").set_index("digest").slot
        self._shards = []
        for number, start in enumerate(range(0, len(self._slots), self._per_shard)):
            shape = (min(self._per_shard, len(self._slots) - start), self.size, self.size)
            try:
                self._shards.append(np.memmap(_shard(folder, number), np.uint8, "r", shape=shape))
            except (FileNotFoundError, ValueError):
                raise _damaged(folder) from None

    def slots(self, digests: pd.Series) -> np.ndarray:
        found = self._slots.index.get_indexer(digests)
        if (found < 0).any():
            raise SiaugError(
                f"{self.folder} lacks {(found < 0).sum()} images of this split. Run `dvc repro`."
            )
        return self._slots.to_numpy()[found]

    def pictures(self, slots: np.ndarray) -> np.ndarray:
        pictures = np.empty((len(slots), self.size, self.size), np.uint8)
        shards, rows = np.divmod(slots, self._per_shard)
        for number in np.unique(shards):
            here = shards == number
            pictures[here] = self._shards[number][rows[here]]
        return pictures


class StoreWriter:
    """Appends to a store. It keeps its pixel pipeline unless another is asked for, or another size."""

    def __init__(self, folder: Path, size: int, pipeline: int | None = None) -> None:
        self.folder = folder
        self._pending: list[dict[str, Any]] = []
        self._unsynced: set[Path] = set()
        index, self._facts = read_index(folder) if (folder / INDEX).exists() else (_frame([]), {})
        if self._facts.get("size") != size or pipeline not in (None, self._facts["pipeline"]):
            index = _frame([])
            self._facts = {"size": size, "per_shard": SHARD_BYTES // size**2}
            self._facts["pipeline"] = pipeline or PIXEL_PIPELINE
            write_parquet(index, folder / INDEX, **self._facts)
        self.pixel_pipeline: int = self._facts["pipeline"]
        self._per_shard, self._picture_bytes = self._facts["per_shard"], size**2
        self.index = index
        stored = index[index.slot >= 0]
        self._slots: dict[str, int] = dict(zip(stored.digest.tolist(), stored.slot.tolist(), strict=True))
        self._cut_unindexed_pixels()

    def add(self, record: dict[str, Any], picture: np.ndarray | None = None) -> dict[str, Any]:
        """Record one file. Identical pictures share a slot."""
        record = _BLANK | record
        if picture is not None:
            pixels = picture.tobytes()
            assert len(pixels) == self._picture_bytes
            digest = hashlib.sha256(pixels).hexdigest()[:32]
            if digest not in self._slots:
                shard = _shard(self.folder, len(self._slots) // self._per_shard)
                with shard.open("ab") as file:
                    file.write(pixels)
                self._unsynced.add(shard)
                self._slots[digest] = len(self._slots)
            record["digest"] = digest
        record["slot"] = self._slots.get(record["digest"], -1)
        self._pending.append(record)
        return record

    def commit(self) -> None:
        if not self._pending:
            return
        while self._unsynced:
            with self._unsynced.pop().open("rb+") as file:
                os.fsync(file.fileno())
        added = _frame(self._pending)
        index = pd.concat([self.index, added], ignore_index=True) if len(self.index) else added
        self.index = index.drop_duplicates(FILE_KEY, keep="last")
        write_parquet(self.index, self.folder / INDEX, **self._facts)
        self._pending = []

    def _cut_unindexed_pixels(self) -> None:
        lengths = {
            _shard(self.folder, number): min(self._per_shard, len(self._slots) - start) * self._picture_bytes
            for number, start in enumerate(range(0, len(self._slots), self._per_shard))
        }
        for shard in set(self.folder.glob("pixels-*.u8")) - set(lengths):
            shard.unlink()
        for shard, length in lengths.items():
            if not shard.exists() or shard.stat().st_size < length:
                raise _damaged(self.folder)
            if shard.stat().st_size > length:
                os.truncate(shard, length)
