"""A split file names images by the digest of their pixels, so it depends on no store and holds no path."""

from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug.labels.names import label_columns, label_names
from monai_siaug.splits.secret import Secret
from monai_siaug.storage.parquet import read_parquet, write_parquet

DETAILS = ["sex", "age", "view", "manufacturer"]
# `ids` holds all of the patient's ids.
PSEUDONYMS = ["ids", "picture", "study", "secret_id"]
DESCRIPTION = ["digest", "patient", *DETAILS, *PSEUDONYMS, "weak", "by_study"]


def write_split(images: pd.DataFrame, file: Path, *, with_parts: bool = False) -> None:
    columns = [*DESCRIPTION, *(["part"] if with_parts else []), *label_columns(images)]
    write_parquet(_completed(images)[columns].sort_values("digest"), file)


def unpack(images: pd.DataFrame) -> tuple[pd.DataFrame, list[str], np.ndarray]:
    targets = images[label_columns(images)].to_numpy(np.float32).copy()
    return _completed(images)[DESCRIPTION].reset_index(drop=True), label_names(images), targets


def read_split(file: Path, part: str = "all") -> tuple[pd.DataFrame, list[str], np.ndarray]:
    """The table, labels and targets of a split file, or of one part of an external site's."""
    images, _ = read_parquet(Path(file))
    return unpack(images if part == "all" else images[images.part == part])


def _completed(images: pd.DataFrame) -> pd.DataFrame:
    """Release 0.1.0 stored a plain hash of the id. Keyed, it is one of the patient's `ids` today."""
    if "secret_id" not in images:
        secret = Secret.at_hand()
        picture = secret.pseudonyms(images.digest)
        images = images.assign(ids=secret.pseudonyms(images.patient), picture=picture, secret_id=secret.id)
    absent = {"study": images.picture, "weak": False, "by_study": False}
    return images.assign(**{name: value for name, value in absent.items() if name not in images})
