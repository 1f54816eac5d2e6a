"""Which patients a model has seen. Every evaluation asks the model, since a workspace's splits move on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.deployed.model_file import ModelInfo, OnnxModel
from monai_siaug.splits.seen import Seen
from monai_siaug.splits.split_file import read_split
from monai_siaug.storage.hashes import file_hash
from monai_siaug.storage.presence import is_there

SAME_PICTURE = "the model has seen a picture of its patient"
SAME_ID = "the model has seen its patient id"
_NO_RECORD = "the model does not record all that it saw, as weights from release 0.1.0 do not"
_OTHER_SECRET = "the model saw patients under a secret that is not at hand here"


def split_hashes(splits: Path) -> dict[str, str]:
    """Of the files that a model learns from or is judged on. External sites come and go without it."""
    return {part: file_hash(splits / f"{part}.parquet") for part in ("pool", "train", "validation", "test")}


def _recorded(info: ModelInfo, kind: str) -> Seen:
    return Seen.unpacked(info.seen.get(kind, {}))


def has_record(info: ModelInfo) -> bool:
    """A model of release 0.1.0 has none of its training, even after it has been calibrated."""
    return "trained" in info.seen


def also_chosen_on(info: ModelInfo, table: pd.DataFrame) -> dict[str, Any]:
    """For `ModelInfo.seen`."""
    return info.seen | {"chosen": (_recorded(info, "chosen") | Seen.of(table)).packed()}


class Known(NamedTuple):
    """For each image, whether the model has seen its patient."""

    by_picture: np.ndarray
    by_id: np.ndarray  # by the patient id alone
    doubt: str  # why there may be more

    @property
    def rows(self) -> np.ndarray:
        return self.by_picture | self.by_id

    def counts(self) -> dict[str, int]:
        counts = {SAME_PICTURE: int(self.by_picture.sum()), SAME_ID: int(self.by_id.sum())}
        return {reason: count for reason, count in counts.items() if count}


@dataclass(frozen=True)
class Exposure:
    trained: Seen = field(default_factory=Seen)  # the network, in any stage, with labels or without
    chosen: Seen = field(default_factory=Seen)  # set its epoch, thresholds or picture check
    complete: bool = False

    @classmethod
    def of(cls, info: ModelInfo) -> Self:
        """The model's own record. For one that has none, this workspace's splits are the best guess."""
        if not has_record(info) and is_there(paths.SPLITS / "pool.parquet"):
            return cls.of_splits(paths.SPLITS, info)
        return cls(_recorded(info, "trained"), _recorded(info, "chosen"), info.seen.get("complete", False))

    @classmethod
    def of_splits(cls, splits: Path, info: ModelInfo) -> Self:
        pool, train, validation = (
            read_split(splits / f"{part}.parquet")[0] for part in ("pool", "train", "validation")
        )
        its_own = split_hashes(splits) == info.lineage.get("splits")
        return cls(Seen.of(pool, train), Seen.of(validation) | _recorded(info, "chosen"), its_own)

    def packed(self) -> dict[str, Any]:
        return {"trained": self.trained.packed(), "chosen": self.chosen.packed(), "complete": self.complete}

    def among(self, table: pd.DataFrame, *, other_site: bool = False, or_chosen: bool = True) -> Known:
        """At `other_site` a patient id means someone else, so only pictures and studies count."""
        by_picture, by_id, checked = (self.trained | self.chosen if or_chosen else self.trained).among(table)
        doubt = _NO_RECORD if not self.complete else "" if checked else _OTHER_SECRET
        return Known(by_picture, by_id & (not other_site), doubt)


class Subject(NamedTuple):
    """A model that is to be judged or calibrated."""

    model: OnnxModel
    exposure: Exposure
    version: str | None  # in the registry
