"""Columns of yes and no, and what a blank among them means."""

import numpy as np
import pandas as pd

from monai_siaug.labels.cells import TICKS, UNCERTAIN, BadCell, each, meanings, word
from monai_siaug.labels.column_names import checkbox
from monai_siaug.labels.finding_words import is_normal
from monai_siaug.params.labels import Blank, Labels

FEW_BLANKS = 5
HOW_TO_READ_BLANKS = (
    "Set labels.blank (or --blank) to negative if every row was read, to negative_if_read if only the rows "
    "with a mark were, or to unknown to use no blank cell."
)
_EXPECTED = (
    "1, 0, yes, no or -1. Say what it means in labels.values, or give the column the role ignore in "
    "labels.columns"
)


def read_marks(cells: pd.Series, settings: Labels) -> pd.Series:
    """1, 0, UNCERTAIN or NaN."""
    marks = meanings(settings)
    said = {word(cell) for cell in cells.unique().tolist()}
    stated = set(map(word, settings.values))
    if "+" in said and "-" not in stated:
        marks["-"] = 0
    if "x" in said - stated and said & TICKS - {"x"}:
        raise BadCell(f"column '{cells.name}': beside a tick, x may mean no. Say which in labels.values.")
    if choice := checkbox(str(cells.name)):
        marks[word(choice[1])] = 1
    return each(cells, lambda cell: marks.get(word(cell)), _EXPECTED).astype("float32")


def read_columns(
    sheet: pd.DataFrame, names: list[str], settings: Labels, usual: Blank | None, all_read: bool
) -> pd.DataFrame:
    """`names` are the labels of the sheet's columns. `all_read` says that somebody has read every row."""
    labels = pd.DataFrame({name: read_marks(sheet[name], settings) for name in sheet}, sheet.index)
    # A box that nobody has ticked is exported as 0, whether or not anybody has looked.
    boxes = np.array([bool(checkbox(name)) for name in sheet], bool)
    blank = (sheet == "") | ((labels == 0) & boxes)
    labels = labels.mask(blank)
    started = labels.notna().any(axis=1) | (all_read & blank.all(axis=1))
    # A sheet that tells its reader what a blank means keeps that meaning, whatever other tables need.
    rule = usual if usual == "unknown" else settings.blank or usual
    if rule is None:
        _refuse_minus_one_for_no(labels, settings)
        ticked = _ticked(sheet, labels, started) | boxes
        tells_normals = (labels == 0).any(axis=None) or any(map(is_normal, names))
        if ticked.any() and not (tells_normals or all_read) and (bare := blank.all(axis=1)).any():
            raise BadCell(
                f"row {bare.idxmax()}: the table marks only what is present, so its {bare.sum():,} rows "
                f"without a mark may be normal or not yet read. {HOW_TO_READ_BLANKS}"
            )
        blank &= ticked
    if rule != "negative":
        blank = blank & started.to_numpy()[:, None] & (boxes if rule == "unknown" else True)
    return labels.mask(blank, 0).set_axis(names, axis=1)


def _ticked(sheet: pd.DataFrame, labels: pd.DataFrame, started: pd.Series) -> np.ndarray:
    """Which columns say no by a blank: those of ticks, and all of a table that has no other way to say it."""
    only_yes = (labels == 1).any() & ~(labels == 0).any()
    if not (labels == 0).any(axis=None):
        return only_yes.to_numpy()
    for name in labels.columns[only_yes]:
        only_yes[name] = not TICKS.isdisjoint(map(word, sheet[name].unique().tolist()))
        blanks = (sheet[name][started] == "").sum()
        if not only_yes[name] and not checkbox(name) and blanks > max(FEW_BLANKS, started.sum() / 2):
            raise BadCell(
                f"column '{name}': it says yes or nothing, while other columns also say no, so its blanks "
                f"may be negative or not read. {HOW_TO_READ_BLANKS}"
            )
    return only_yes.to_numpy()


def _refuse_minus_one_for_no(labels: pd.DataFrame, settings: Labels) -> None:
    stated = UNCERTAIN in settings.values.values() or settings.uncertain != "one"
    if (
        not stated
        and (labels == 1).any(axis=None)
        and labels.abs().eq(1).all(axis=None)
        and labels.lt(0).any(axis=None)
    ):
        raise BadCell(
            "below the header: the labels are all 1 or -1, so -1 may mean no instead of uncertain. If it "
            "does, set labels.values to {-1: 0}; if not, to {-1: -1}."
        )
