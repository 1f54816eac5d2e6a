"""The files that users open. Each is written whole from the ledger, so it is never seen half done."""

import logging
import os
import shutil
import time
import zipfile
from abc import ABC, abstractmethod
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from monai_siaug.errors import SiaugError
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.hashes import file_hash
from siaug_serving.ledger import Ledger
from siaug_serving.rows import looks_like_scores

log = logging.getLogger(__name__)

EMBEDDINGS_MARK = b"siaug-score embeddings, format 1"


def holds_data(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


class OutputFile(ABC):
    """The ledger knows the digest of what we wrote. Nothing else is ever overwritten."""

    kind: str

    def __init__(self, file: Path, ledger: Ledger) -> None:
        self.file, self.ledger = file, ledger

    @abstractmethod
    def write(self, scratch: Path) -> None: ...

    @abstractmethod
    def is_of_our_kind(self) -> bool: ...

    def is_as_we_left_it(self) -> bool:
        return self.file.exists() and file_hash(self.file) in (self.ledger.fact(self.kind) or [])

    def refuse_if_unrelated(self) -> None:
        if holds_data(self.file) and not self.is_of_our_kind():
            raise SiaugError(
                f"{self.file} holds something other than our {self.kind}, so it was left alone. "
                "Move it away, or choose another name."
            )

    def update(self) -> None:
        self.refuse_if_unrelated()
        present = file_hash(self.file) if self.file.exists() else None
        ours = self.ledger.fact(self.kind) or []
        if [present] == ours[:1] and not self.ledger.is_behind(self.kind):
            return
        if present not in ours and holds_data(self.file):
            log.warning("%s is not as the last run left it. It is kept as %s.", self.file, self.keep_aside())
        with replacing(self.file) as scratch:
            self.write(scratch)
            if self.file.exists():
                shutil.copymode(self.file, scratch)
                with suppress(OSError, AttributeError):  # not our group, or no groups on this system
                    os.chown(scratch, -1, self.file.stat().st_gid)
            # A kill may fall on either side of the replacement, so both versions count as ours.
            self.ledger.note(**{self.kind: [file_hash(scratch), present]})
        self.ledger.caught_up(self.kind)

    def keep_aside(self) -> Path:
        """Copy, for a missing output would tell the next run that the user wants to start afresh."""
        stem = f"{self.file.stem}.{time.strftime('%Y%m%d-%H%M%S')}"
        names = (self.file.with_stem(f"{stem}-{n}" if n else stem) for n in count())
        kept = next(name for name in names if not name.exists())
        with replacing(kept) as scratch:
            shutil.copy2(self.file, scratch)
        return kept


class ScoresFile(OutputFile):
    kind = "scores"

    def write(self, scratch: Path) -> None:
        with scratch.open("w", encoding="utf-8", newline="") as stream:
            stream.write(self.ledger.fact("heading"))
            stream.writelines(self.ledger.lines())

    def is_of_our_kind(self) -> bool:
        return looks_like_scores(self.file)


class EmbeddingsFile(OutputFile):
    kind = "embeddings"

    def write(self, scratch: Path) -> None:
        """As numpy.savez would, but row by row: an archive's features need not fit in memory."""
        paths = self.ledger.embedded_paths()
        shape = (len(paths), len(next(self.ledger.embeddings(), b"")) // 4)
        with zipfile.ZipFile(scratch, "w") as archive:
            archive.comment = EMBEDDINGS_MARK
            for name, array in {"path": paths, "model": self.ledger.fact("model")}.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.array(array, dtype=str))
            with archive.open("embedding.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                member.writelines(self.ledger.embeddings())

    def is_of_our_kind(self) -> bool:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(self.file) as archive:
            return archive.comment == EMBEDDINGS_MARK
        return False
