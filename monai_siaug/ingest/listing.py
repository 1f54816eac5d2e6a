"""Every file below a folder, with the size and time that tell when it changes."""

import os
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.storage.walk import Walk

# Never opened, and listed without size or time: editing a label table must not look like a new image.
DOCUMENTS = (
    ".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".json", ".xml", ".html", ".md",
    ".pdf", ".csv.gz", ".tsv.gz", ".parquet", ".yaml",
)  # fmt: skip
OUTPUTS = [paths.STORE, paths.PHANTOMS, paths.PREDICTIONS, paths.MODELS, paths.REPORTS]


def is_document(files: pd.Series) -> pd.Series:
    return files.str.lower().str.endswith(DOCUMENTS)


def list_files(root: Path) -> pd.DataFrame:
    """`path` is text, relative to the root. `location` is bytes, to open the file whatever its name."""
    if not root.is_dir():
        raise SiaugError(f"There is no folder {root}. Is the path right, and its drive mounted?")
    walk = Walk(ignored=OUTPUTS if paths.PARAMS.is_file() else [])  # a workspace may lie among the images
    prefix, found = os.fsencode(os.path.join(root, "")), []  # noqa: PTH118
    for file in tqdm(walk.files(root), "Listing", unit="file", delay=2, leave=False, disable=None):
        if not file.skip:
            name = os.fsencode(file.name)
            stamp = (0, 0) if file.name.lower().endswith(DOCUMENTS) else (file.size, file.modified)
            found.append((name.decode(errors="backslashreplace"), prefix + name, *stamp))
    for folder, cause in walk.unreadable_folders:
        raise SiaugError(f"The folder {folder} cannot be read ({cause}), so its images would be left out.")
    files = pd.DataFrame(sorted(found), columns=["path", "location", "bytes", "modified"])
    if files.empty or is_document(files.path).all():
        raise SiaugError(f"There are no images in {root}. Is its drive mounted?")
    return files
