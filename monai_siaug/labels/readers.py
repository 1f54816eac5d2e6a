"""Several reads of one image, made into one. In these tables the index says which image a row is about."""

import numpy as np
import pandas as pd

from monai_siaug.labels.names import LABEL
from monai_siaug.params.labels import Disagreement

HOW_TO_SETTLE = (
    "Correct one of them, or set labels.disagreement: majority, any (one positive read is enough), unknown "
    "(leave that label out) or last (the later row or table stands)."
)


def first_clash(cells: pd.DataFrame) -> tuple[str, int, int] | None:
    """A column in which two rows about one image differ, and their positions. A gap differs from nothing."""
    first = cells.groupby(level=0).transform("first")
    rows, columns = np.nonzero((cells.ne(first) & cells.notna()).to_numpy(bool))
    if not len(rows):
        return None
    name = cells.columns[columns[0]]
    earlier = np.flatnonzero((cells.index == cells.index[rows[0]]) & cells[name].notna())[0]
    return name.removeprefix(LABEL), int(earlier), int(rows[0])


def settle(labels: pd.DataFrame, rule: Disagreement) -> pd.DataFrame:
    """One row per image. A tie leaves the label unknown."""
    reads = labels.groupby(level=0)
    if rule == "last":
        return reads.last()
    if rule == "any":
        return reads.max()
    if rule == "unknown":
        return reads.max().where(reads.max() == reads.min())
    shares = reads.mean()
    return shares.round().where(shares != 0.5)
