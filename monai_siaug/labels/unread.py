"""Rows that nobody has read. Forms and templates fill them with zeros, which must not become negatives."""

import re

import pandas as pd

from monai_siaug.labels.cells import each, was_read
from monai_siaug.labels.column_names import NAMED
from monai_siaug.labels.roles import Roles, ask
from monai_siaug.labels.sheet import plain

_READ_ON = re.compile(r"(date|time)(of)?(read|reviewed)|(read|review|reviewed)(date|time|on|at)")
_EXPECTED = "a sign of whether the row was read. If that is not its role, give one in labels.columns"


def unread_cells(sheet: pd.DataFrame, roles: Roles, columns: list[str]) -> pd.DataFrame:
    """Which cells of these columns a status or an exclusion rules out."""
    unread = pd.DataFrame(False, sheet.index, columns)
    for name in roles.of("exclude"):
        unread.loc[~each(sheet[name], lambda cell: was_read(cell) is False)] = True
    for name in roles.of("status"):
        if not (covered := _covered(name, list(sheet.columns), roles, columns)):
            continue
        rows = sheet[name] == "" if _is_signature(name) else ~each(sheet[name], was_read, _EXPECTED)
        # A column such as `reviewed` may be about a second read, and REDCap forms are often never closed.
        seen = _has_findings(sheet[covered])
        if name not in roles.stated and (seen & rows).sum() > (seen.sum() / 2 if _is_form(name) else 0):
            raise _ask(f"by '{name}', row {(seen & rows).idxmax()} was not read, yet it has findings.", name)
        unread.loc[rows, covered] = True
    for name in filter(_is_signature, sheet.columns.difference(list(roles.stated))):
        unsigned = (sheet[name] == "") & ~unread.all(axis=1) & (sheet[columns] != "").any(axis=1)
        if unsigned.any() and (sheet[name] != "").any() and not _has_findings(sheet[columns][unsigned]).any():
            raise _ask(f"rows without '{name}', such as {unsigned.idxmax()}, are all negative.", name)
    return unread


def _is_form(status: str) -> bool:
    return plain(status).endswith("complete")


def _is_signature(name: str) -> bool:
    """Who read the row, or when."""
    return NAMED.get(plain(name)) == "reader" or bool(_READ_ON.fullmatch(plain(name)))


def _covered(status: str, order: list[str], roles: Roles, columns: list[str]) -> list[str]:
    """In a REDCap export of several forms, each one's status follows its fields."""
    ends = [order.index(name) for name in roles.of("status") if _is_form(name)]
    if len(ends) < 2 or not _is_form(status):
        return columns
    end = order.index(status)
    start = max((other for other in ends if other < end), default=-1)
    return [column for column in columns if start < order.index(column) < end]


def _has_findings(cells: pd.DataFrame) -> pd.Series:
    found = {name: each(cells[name], lambda cell: was_read(cell) is not False) for name in cells}
    return pd.DataFrame(found).any(axis=1)


def _ask(doubt: str, column: str) -> Exception:
    return ask(doubt, {column: "status  # to leave such rows unlabelled; or ignore, to use every row"})
