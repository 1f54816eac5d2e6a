"""A split file names images by the digest of their pixels, so it depends on no store and holds no path."""

from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug.labels.names import label_columns, label_names
from monai_siaug.storage.parquet import read_parquet, write_parquet

DESCRIPTION = ["digest", "patient", "sex", "age", "view", "manufacturer"]


def write_split(images: pd.DataFrame, file: Path, *, with_parts: bool = False) -> None:
    columns = [*DESCRIPTION, *(["part"] if with_parts else []), *label_columns(images)]
    write_parquet(images[columns].sort_values("digest"), file)


def unpack(images: pd.DataFrame) -> tuple[pd.DataFrame, list[str], np.ndarray]:
    targets = images[label_columns(images)].to_numpy(np.float32).copy()
    return images[DESCRIPTION].reset_index(drop=True), label_names(images), targets


def read_split(file: Path, part: str = "all") -> tuple[pd.DataFrame, list[str], np.ndarray]:
    """The table, labels and targets of a split file, or of one part of an external site's."""
    images, _ = read_parquet(Path(file))
    return unpack(images if part == "all" else images[images.part == part])
