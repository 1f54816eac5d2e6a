"""Reading the files inside a ZIP archive in place, under paths such as `study.zip/DICOM/IM1`."""

import errno
import os
import re
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import IO

from monai_siaug.errors import SiaugError

SUFFIX = ".zip"
# Radiographs shrink to a tenth at best. A small archive may do better, since it costs no time.
MAX_INFLATION, ALWAYS_ALLOWED_BYTES = 100, 2**30
# Python puts no bound on what one piece of bzip2 or LZMA data inflates to.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 0x1


class BadArchive(SiaugError):
    """The archive, or one file in it, cannot be read."""


def is_archive(path: str) -> bool:
    return path.lower().endswith(SUFFIX)


def members(archive: Path) -> dict[str, zipfile.ZipInfo]:
    """The files in an archive, by names that are safe to append to its path."""
    return _opened(archive)[1]


def locate(path: Path) -> tuple[Path, zipfile.ZipInfo] | None:
    """The archive that `path` leads into and its entry there, or None for an ordinary path."""
    for archive in path.parents:
        if is_archive(archive.name) and archive.is_file():
            if entry := members(archive).get(path.relative_to(archive).as_posix()):
                return archive, entry
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    return None


def open_member(archive: Path, entry: zipfile.ZipInfo) -> IO[bytes]:
    """A stream that ends at the entry's stated size, and checks the CRC there."""
    if entry.flag_bits & _ENCRYPTED:
        raise BadArchive("the archive is encrypted: unpack it")
    if entry.compress_type not in _BOUNDED_METHODS:
        raise BadArchive("the archive is compressed with another method than Deflate: unpack it")
    return _opened(archive)[0].open(entry)


def _opened(archive: Path) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    facts = archive.stat()
    # Forked processes must not share a file position.
    return _directory(archive.absolute(), facts.st_size, facts.st_ctime_ns, os.getpid())


@lru_cache(maxsize=2)  # or each of an archive's files would cost a reading of its whole directory
def _directory(
    archive: Path, size: int, *_version: int
) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    try:
        opened = zipfile.ZipFile(archive)
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        raise BadArchive("the archive is truncated or damaged") from None
    inflated = sum(entry.file_size for entry in opened.infolist())
    if inflated > max(ALWAYS_ALLOWED_BYTES, MAX_INFLATION * size):
        raise BadArchive(
            f"too large: the archive inflates to {inflated // size:,} times its size, "
            f"and the limit is {MAX_INFLATION}"
        )
    entries: dict[str, zipfile.ZipInfo] = {}
    for entry in opened.infolist():
        parts = re.split(r"[/\\]", entry.filename)
        name = "/".join(part for part in parts if part not in ("", ".", ".."))
        if name and parts[-1] and entries.setdefault(name, entry).CRC != entry.CRC:
            raise BadArchive("the archive holds different files under one name")
    return opened, entries
