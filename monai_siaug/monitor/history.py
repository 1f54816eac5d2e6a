"""One model's results from the score ledger, as arrays, each in its week or month."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from monai_siaug.deployed.ledger import Ledger
from monai_siaug.errors import SiaugError

FREQUENCIES = {"day": "D", "week": "W", "month": "M"}  # weeks run from Monday to Sunday
BUSY_WEEK = 100  # images: below this, months make better tests
UNNAMED = "scanner not stated"
IDS = ["path", "sop_instance_uid", "study_instance_uid", "accession", "verdicts"]
_TIMES = ["study_date", "modified_at", "scored_at"]
_FIELDS = ["model", "status", "probabilities", "drift", "patient", "scanner", "view", "sex", "age", *_TIMES]


@dataclass(frozen=True)
class History:
    model: str
    info: dict[str, Any]  # the model's ModelInfo
    by: str
    table: pd.DataFrame  # a row for each image, with its `day` and `period`
    probabilities: np.ndarray  # NaN for a file that failed
    drift: np.ndarray
    notes: list[str]


def read_history(
    ledger: Ledger, model: str | None, by: str | None, since: date | None, with_ids: bool
) -> History:
    fields = [*_FIELDS, "model_version", *(IDS if with_ids else [])]
    table = pd.DataFrame(ledger.latest(fields).fetchall(), columns=fields, dtype=object)
    table = table[table.status != "skipped"]
    if table.empty:
        raise SiaugError("No image has been scored yet.")
    model = _chosen(table, model)
    others = int((table.model != model).sum())
    table = table[table.model == model]
    table = table.assign(day=_days(table), scanner=table.scanner.replace("", UNNAMED))
    table = table[table.day >= pd.Timestamp(since or pd.Timestamp.min)].reset_index(drop=True)
    if table.empty:
        raise SiaugError(f"{model} has no dated result{f' since {since}' if since else ''}.")

    weeks = table.day.dt.to_period(FREQUENCIES["week"])
    typical_week = weeks.map(weeks.value_counts()).median()
    by = by or ("week" if typical_week >= BUSY_WEEK else "month")
    table["period"] = table.day.dt.to_period(FREQUENCIES[by])
    notes = []
    if undated := int((pd.to_datetime(table.study_date, errors="coerce") != table.day).sum()):
        notes.append(f"{undated:,} images have no usable study date, and are placed by their file's time.")
    if others:
        notes.append(f"{others:,} results of other models are left out. Choose one with --model.")
    info = ledger.models()[model]
    probabilities = _vectors(table.pop("probabilities"), "<f4", len(info["labels"]))
    return History(model, info, by, table, probabilities, _vectors(table.pop("drift"), "<f2"), notes)


def _chosen(table: pd.DataFrame, name: str | None) -> str:
    if name is None:
        return table.model.iloc[-1]
    named = table.model[(table.model == name) | (table.model_version == name)]
    if named.empty:
        known = sorted({*table.model.unique(), *table.model_version.unique()} - {""})
        raise SiaugError(f"No result is from the model {name}. There are: {', '.join(known)}.")
    return named.iloc[-1]


def _days(table: pd.DataFrame) -> pd.Series:
    """A date after the scoring is a wrong clock's or an anonymiser's, and would pose as the latest period."""
    study, modified, scored = (
        pd.to_datetime(table[name].str[:10], format="%Y-%m-%d", errors="coerce") for name in _TIMES
    )
    latest = scored.fillna(pd.Timestamp.today()) + pd.Timedelta(days=1)  # time zones differ
    return (
        study.where(study.between("1901", latest)).fillna(modified.where(modified <= latest)).fillna(scored)
    )


def _vectors(blobs: pd.Series, kind: str, width: int | None = None) -> np.ndarray:
    present = blobs.dropna()
    if width is None:
        width = len(present.iloc[0]) // np.dtype(kind).itemsize if len(present) else 0
    vectors = np.full((len(blobs), width), np.nan, np.float32)
    vectors[present.index] = np.frombuffer(b"".join(present), kind).reshape(len(present), width)
    return vectors
