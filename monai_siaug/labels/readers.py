"""Several reads of one image, made into one. In these tables the index says which image a row is about."""

import numpy as np
import pandas as pd

from monai_siaug.labels.cells import BadCell
from monai_siaug.labels.finding_words import is_normal
from monai_siaug.labels.matching import standard_name
from monai_siaug.labels.names import LABEL, label_columns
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
    agreed, shares = reads.max().where(reads.max() == reads.min()), reads.mean()
    return agreed if rule == "unknown" else agreed.fillna(shares.round().where(shares != 0.5))


def subjects(rows: pd.DataFrame) -> pd.Index:
    """A number for each row's image or study, counted in the order in which they first appear."""
    return pd.Index(pd.factorize(rows.keyed_by + ":" + rows.key.map(standard_name))[0])


def merge_rows(rows: pd.DataFrame, add_up: bool, rule: Disagreement | None) -> tuple[pd.DataFrame, list[str]]:
    """One row for each key of a table, and notes. `rows` also has `reader`, and an index that means nothing.

    With `add_up`, each of a reader's rows names one finding.
    """
    rows = rows.set_axis(subjects(rows))
    several = rows.index.duplicated(keep=False)
    if not several.any():
        return rows, []
    shared, labels = rows[several], label_columns(rows)
    details = shared.drop(columns=labels).replace("", np.nan)
    _refuse(first_clash(details[["patient", "split"]]), shared, "Correct one of them.")
    read = pd.factorize(shared.index.astype(str) + ":" + shared.reader.str.casefold())[0]
    own = shared[labels].set_axis(read)
    if add_up:
        own = _added_up(own)
    if not rule:
        _refuse(first_clash(own), shared, HOW_TO_SETTLE)
    readers = shared.reader.reset_index().groupby(read).last()
    reads = settle(own, rule or "unknown").set_axis(readers["index"].to_numpy())
    final = readers.reader.str.contains("consensus|final|adjudicat", case=False).to_numpy()
    settled = settle(reads[final], "majority").combine_first(settle(reads, rule or "majority"))
    notes = []
    if differing := int((reads.groupby(level=0).nunique() > 1).any(axis=1).sum()):
        how = rule or "majority"
        notes.append(f"Readers differ on {differing:,} images, settled by '{how}' (labels.disagreement).")
    return pd.concat([rows[~several], details.groupby(level=0).first().join(settled)]).sort_index(), notes


def _added_up(own: pd.DataFrame) -> pd.DataFrame:
    """Each row gets all findings of its read, unless another row calls the image normal: that is a clash."""
    joined = own.groupby(level=0).transform("max")
    normal = [name for name in own if is_normal(name.removeprefix(LABEL))]
    others = joined.drop(columns=[*normal, f"{LABEL}Support Devices"], errors="ignore")
    clash = (joined[normal] == 1).any(axis=1) & (others == 1).any(axis=1)
    return joined.mask(np.broadcast_to(clash.to_numpy()[:, None], own.shape), own.to_numpy())


def _refuse(clash: tuple[str, int, int] | None, rows: pd.DataFrame, advice: str) -> None:
    if clash:
        name, first, second = clash
        raise BadCell(
            f"rows {rows.row.iloc[first]} and {rows.row.iloc[second]}: both are about "
            f"'{rows.key.iloc[first]}', but they differ in {name}. {advice}"
        )
