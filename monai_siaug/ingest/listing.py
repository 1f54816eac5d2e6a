"""Every file below a folder, with the size and time that tell when it changes."""

import os
from pathlib import Path

import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError

# Never opened, and listed without size or time: editing a label table must not look like a new image.
DOCUMENTS = (
    ".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".json", ".xml", ".html", ".md",
    ".pdf", ".gz", ".zip", ".parquet", ".yaml",
)  # fmt: skip
OUTPUTS = [paths.STORE, paths.PHANTOMS, paths.PREDICTIONS, paths.MODELS, paths.REPORTS]


def is_document(files: pd.Series) -> pd.Series:
    return files.str.lower().str.endswith(DOCUMENTS)


def list_files(root: Path) -> pd.DataFrame:
    """`path` is text, relative to the root. `location` is bytes, to open the file whatever its name."""
    if not root.is_dir():
        raise SiaugError(f"There is no folder {root}. Is the path right, and its drive mounted?")
    # Links may loop, and a workspace may lie among the images.
    outputs = OUTPUTS if paths.PARAMS.is_file() else []
    seen = {_identity(folder) for folder in [root, *outputs] if folder.is_dir()}
    found, waiting = [], [(os.fsencode(root), b"")]
    while waiting:
        folder, prefix = waiting.pop()
        with os.scandir(folder) as listed:
            entries = sorted(listed, key=lambda entry: (entry.is_symlink(), entry.name))
        for entry in entries:
            if entry.name.startswith((b".", b"~$", b"__MACOSX")) or entry.name == b"lost+found":
                continue
            name = (prefix + entry.name).decode(errors="backslashreplace")
            try:
                if entry.is_dir():
                    if (identity := _identity(entry)) not in seen:
                        seen.add(identity)
                        waiting.append((entry.path, prefix + entry.name + b"/"))
                elif entry.is_file() and not name.lower().endswith(DOCUMENTS):
                    found.append((name, entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
                elif entry.is_file() or not Path(os.fsdecode(entry.path)).exists():
                    found.append((name, entry.path, 0, 0))
            except OSError:  # gone since it was listed, or a link to itself; ingest records why
                found.append((name, entry.path, 0, 0))
    files = pd.DataFrame(sorted(found), columns=["path", "location", "bytes", "modified"])
    if files.empty or is_document(files.path).all():
        raise SiaugError(f"There are no images in {root}. Is its drive mounted, and every archive unpacked?")
    return files


def _identity(folder: Path | os.DirEntry) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino
