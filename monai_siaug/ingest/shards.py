"""Numbered slots of one picture each, in a few large files of raw bytes."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.presence import is_there

CHECKED = "checked.json"  # each shard's size and times when it was last known to be whole


def digest_of(picture: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(picture).data).hexdigest()[:32]


class Shards:
    def __init__(self, folder: Path, size: int, per_shard: int) -> None:
        self.folder, self.size, self.per_shard = folder, size, per_shard
        self._unsynced: set[Path] = set()

    def maps(self, count: int) -> list[np.ndarray]:
        """Each shard's part of the first `count` slots, as uint8 [slots, size, size]."""
        return [self._map(file, slots) for file, slots in self._spans(count).items()]

    def write(self, slot: int, picture: np.ndarray) -> None:
        assert picture.nbytes == self.size**2
        number, row = divmod(slot, self.per_shard)
        file = self._file(number)
        with file.open("rb+" if is_there(file) else "wb") as shard:
            shard.seek(row * picture.nbytes)
            shard.write(picture.tobytes())
        self._unsynced.add(file)

    def wipe(self, slot: int) -> None:
        self.write(slot, np.zeros((self.size, self.size), np.uint8))

    def sync(self) -> None:
        while self._unsynced:
            with self._unsynced.pop().open("rb+") as shard:
                os.fsync(shard.fileno())

    def resize(self, count: int) -> None:
        """Cut off whatever lies beyond `count` slots, and fill up with zeros what is missing."""
        self.sync()
        spans = self._spans(count)
        for name in self._stamps().keys() - {file.name for file in spans}:
            (self.folder / name).unlink()
        for file, slots in spans.items():
            with file.open("ab") as shard:
                if shard.tell() != len(slots) * self.size**2:
                    shard.truncate(len(slots) * self.size**2)

    def unchecked(self, count: int) -> Iterator[tuple[int, np.ndarray]]:
        """Each slot and picture of the shards that something has touched since `note_checked`."""
        noted, stamps = {}, self._stamps()
        with suppress(OSError, ValueError):
            noted = json.loads((self.folder / CHECKED).read_bytes())
        for file, slots in self._spans(count).items():
            if noted.get(file.name) != stamps[file.name]:
                yield from zip(slots, self._map(file, slots), strict=True)

    def note_checked(self) -> None:
        with replacing(self.folder / CHECKED) as scratch:
            scratch.write_text(json.dumps(self._stamps()))

    def forget_checks(self) -> None:
        with suppress(OSError):  # a reader may have no right to write here
            (self.folder / CHECKED).unlink()

    def _file(self, number: int) -> Path:
        return self.folder / f"pixels-{number:05d}.u8"

    def _map(self, file: Path, slots: range) -> np.ndarray:
        return np.asarray(np.memmap(file, np.uint8, "r", shape=(len(slots), self.size, self.size)))

    def _spans(self, count: int) -> dict[Path, range]:
        starts = enumerate(range(0, count, self.per_shard))
        return {self._file(number): range(count)[start : start + self.per_shard] for number, start in starts}

    def _stamps(self) -> dict[str, list[int]]:
        found = {file.name: file.stat() for file in sorted(self.folder.glob("pixels-*.u8"))}
        return {name: [facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns] for name, facts in found.items()}
