"""The files that users open. Each is written whole from the ledger, so it is never seen half done."""

import logging
import os
import shutil
import time
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from monai_siaug.deployed.ledger import Ledger
from monai_siaug.errors import SiaugError
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.hashes import file_hash
from monai_siaug.storage.presence import is_there
from siaug_serving.rows import RowFormat

log = logging.getLogger(__name__)

EMBEDDINGS_MARK = b"siaug-score embeddings, format 1"


def holds_data(file: Path) -> bool:
    return is_there(file) and file.stat().st_size > 0


class OutputFile(ABC):
    """The ledger knows the digest of what we wrote. Nothing else is ever overwritten."""

    def __init__(self, kind: str, file: Path, ledger: Ledger) -> None:
        self.kind, self.file, self.ledger = kind, file, ledger

    @abstractmethod
    def write(self, scratch: Path) -> None: ...

    @abstractmethod
    def is_of_our_kind(self) -> bool: ...

    def refuse_if_unrelated(self) -> None:
        if holds_data(self.file) and not self.is_of_our_kind():
            raise SiaugError(
                f"{self.file} holds something other than our {self.kind}, so it was left alone. "
                "Move it away, or choose another name."
            )

    def fall_behind(self) -> None:
        self.ledger.db.execute("INSERT OR IGNORE INTO behind VALUES (?)", [self.kind])

    def update(self) -> None:
        self.refuse_if_unrelated()
        present = file_hash(self.file) if is_there(self.file) else None
        ours = self.ledger.fact(self.kind) or []
        if [present] == ours[:1] and not self.ledger.value("SELECT 1 FROM behind WHERE copy = ?", self.kind):
            return
        if present not in ours and holds_data(self.file):
            log.warning("%s is not as the last run left it. It is kept as %s.", self.file, self.keep_aside())
        with replacing(self.file) as scratch:
            self.write(scratch)
            if is_there(self.file):
                shutil.copymode(self.file, scratch)
                with suppress(OSError, AttributeError):  # not our group, or no groups on this system
                    os.chown(scratch, -1, self.file.stat().st_gid)
            # A kill may fall on either side of the replacement, so both versions count as ours.
            with self.ledger.db:
                self.ledger.note(**{self.kind: [file_hash(scratch), present]})
            self.ledger.db.execute("PRAGMA wal_checkpoint")  # or a power cut might keep the file alone
        with self.ledger.db:
            self.ledger.db.execute("DELETE FROM behind WHERE copy = ?", [self.kind])

    def keep_aside(self) -> Path:
        stem = f"{self.file.stem}.{time.strftime('%Y%m%d-%H%M%S')}"
        names = (self.file.with_stem(f"{stem}-{n}" if n else stem) for n in count())
        kept = next(name for name in names if not name.exists())
        with replacing(kept) as scratch:
            shutil.copy2(self.file, scratch)
        return kept


class TableFile(OutputFile):
    """The lines that a query finds in the ledger, where they are kept ready to save a night's time."""

    def __init__(self, kind: str, file: Path, ledger: Ledger, rows: RowFormat, query: str) -> None:
        super().__init__(kind, file, ledger)
        self.rows, self.query = rows, query

    def write(self, scratch: Path) -> None:
        with scratch.open("wb", buffering=2**20) as stream:
            stream.write(self.rows.heading)
            stream.writelines(self.ledger.column(self.query))

    def is_of_our_kind(self) -> bool:
        return self.rows.describes(self.file)


class EmbeddingsFile(OutputFile):
    def _column(self, name: str) -> Iterator[Any]:
        return self.ledger.column(f"SELECT {name} FROM rows JOIN embeddings USING (result) ORDER BY location")

    def write(self, scratch: Path) -> None:
        """As numpy.savez would, but row by row: an archive's features need not fit in memory."""
        paths = list(self._column("path"))
        shape = (len(paths), len(next(self._column("features"), b"")) // 4)
        with zipfile.ZipFile(scratch, "w") as archive:
            archive.comment = EMBEDDINGS_MARK
            for name, array in {"path": paths, "model": self.ledger.fact("model")}.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.array(array, dtype=str))
            with archive.open("embedding.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                member.writelines(self._column("features"))

    def is_of_our_kind(self) -> bool:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(self.file) as archive:
            return archive.comment == EMBEDDINGS_MARK
        return False
