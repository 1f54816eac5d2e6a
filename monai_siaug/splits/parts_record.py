"""What was decided about each picture of the training set when it was first seen.

Labels may come and go afterwards. This record is why they move neither a patient nor the pool.
"""

import sys
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from monai_siaug import paths
from monai_siaug.params.data import DataSet, Split
from monai_siaug.splits.split_file import PSEUDONYMS
from monai_siaug.storage.parquet import read_parquet, write_parquet
from monai_siaug.storage.presence import is_there

PARTS_FILE = paths.DATA / "parts.parquet"
NAMES = ["patient", *PSEUDONYMS]
_TYPES: dict[str, Any] = dict.fromkeys(["digest", "part", *NAMES], str) | {"pooled": bool}


@dataclass
class PartsRecord:
    rows: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(_TYPES)).astype(_TYPES))
    settings: dict[str, Any] = field(default_factory=dict)
    secret_id: str = ""
    carved: bool = False  # validation had to be drawn from rows marked train

    @classmethod
    def open(cls, entry: DataSet, split: Split) -> Self:
        """Other settings ask for another split, so they start an empty one."""
        settings = split.model_dump(exclude={"label_fraction"}) | {"test_from": str(entry.test_from or "")}
        if not is_there(PARTS_FILE):
            return cls(settings=settings)
        rows, facts = read_parquet(PARTS_FILE)
        if changed := [name for name, value in settings.items() if facts["settings"].get(name) != value]:
            print(f"Every patient's part is drawn anew, since {changed[0]} has changed.", file=sys.stderr)
            return cls(settings=settings, secret_id=facts["secret_id"])
        return cls(rows.astype(_TYPES), settings, facts["secret_id"], facts["carved"])

    def of_pictures(self, images: pd.DataFrame) -> pd.DataFrame:
        """Each image's row, or missing values if its picture is new."""
        pictures = self.rows[self.rows.digest != ""].set_index("digest")
        return pictures.reindex(images.digest).set_axis(images.index)

    def pooled(self, images: pd.DataFrame) -> pd.Series:
        return images.digest.isin(self.rows.digest[self.rows.pooled])

    def parts(self, images: pd.DataFrame) -> pd.Series:
        """The part on record for each image's picture, or else for its patient, or ""."""
        decided = self.rows[self.rows.part != ""].drop_duplicates("patient").set_index("patient").part
        by_picture = self.of_pictures(images).part.fillna("")
        return by_picture.where(by_picture != "", images.patient.map(decided)).fillna("").astype(str)

    def record(self, images: pd.DataFrame, secret_id: str) -> None:
        """Add the new pictures, with their `pooled`. Of a patient who is gone, only the part is kept."""
        stored = images[images.digest != ""].sort_values("pooled", ascending=False, kind="stable")
        stored = stored.drop_duplicates("digest")
        rows, before = stored[list(_TYPES)].copy(), self.of_pictures(stored)
        rows["pooled"] = before.pooled.where(before.pooled.notna(), rows.pooled)
        # The pool's pseudonyms stay, even if a later table gives its patients further ids.
        settled = (before.secret_id == secret_id) & rows.pooled.astype(bool)
        rows.loc[settled, NAMES] = before.loc[settled, NAMES]
        gone = self.rows[~self.rows.digest.isin(rows.digest) & ~self.rows.patient.isin(rows.patient)]
        gone = gone[gone.part != ""].drop_duplicates("patient")
        gone = gone.assign(digest="", ids="", picture="", study="", pooled=False)
        self.rows = pd.concat([rows, gone]).astype(_TYPES).sort_values(["digest", "patient"])
        self.secret_id = secret_id

    def save(self) -> None:
        write_parquet(
            self.rows, PARTS_FILE, settings=self.settings, secret_id=self.secret_id, carved=self.carved
        )
