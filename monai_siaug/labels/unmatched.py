"""Rows that match no image: a few are normal, but many of them, or one cause behind them, is a mistake."""

import re
from collections.abc import Callable
from decimal import Context

import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.labels.label_table import LabelTable
from monai_siaug.labels.matching import stem
from monai_siaug.labels.names import label_columns
from monai_siaug.labels.sheet import plain
from monai_siaug.params.labels import Labels

ALWAYS_FEW = 2


def _without_zeros(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", name)


def _cut(name: str) -> str:
    return name[:15].ljust(len(name), "0") if name.isdecimal() else name


def _rounded(name: str) -> str:
    return f"{Context(15, 'ROUND_HALF_UP').create_decimal(name):f}" if name.isdecimal() else name


def _number(name: str) -> str:
    return re.sub(r"^\D+|\D+$", "", name)


_AS_TEXT = "Export the table again with that column formatted as text"
_ROUNDING = f"a spreadsheet has rounded the ids to 15 digits. {_AS_TEXT}"
# Each is a form in which a row's id equals an image's, and the share of the lost rows that it must explain:
# the last two can also be chance.
_CAUSES: list[tuple[Callable[[str], str], float, str]] = [
    (_without_zeros, 0, f"they differ only in leading zeros, which spreadsheets drop. {_AS_TEXT}"),
    (_cut, 0, _ROUNDING),
    (_rounded, 0, _ROUNDING),
    (plain, 0.5, "they differ only in spaces or punctuation. Write the ids as the images have them"),
    (_number, 0.5, "they differ only in a prefix or suffix. Write the ids as the images have them"),
]


def check_unmatched(table: LabelTable, lost: pd.DataFrame, spare: pd.DataFrame, settings: Labels) -> None:
    """`lost` are the rows without an image, and `spare` the ids, by kind, of the images without a row."""
    if lost.empty:
        return
    spare = spare.reindex(columns=lost.keyed_by.unique(), fill_value="")
    for kind, rows in lost.groupby("keyed_by"):
        _refuse_one_cause(table, rows, spare[kind], by_name=kind == "file")
    if len(lost) == len(table.rows):
        raise no_match(table, next((name for name in spare[table.keyed_by] if name), ""))
    labels = label_columns(table.rows)
    count, total = (int(rows[labels].notna().any(axis=1).sum()) for rows in (lost, table.rows))
    allowed = max(settings.max_unmatched * total, ALWAYS_FEW) if settings.max_unmatched else 0
    if count > allowed and not table.covers_more:
        examples = ", ".join(f"'{row.key}' (row {row.row})" for row in lost.head(3).itertuples())
        raise SiaugError(
            f"{table.source}: {count:,} of {total:,} labelled rows match no image, such as {examples}. "
            "Are images missing, or is it the wrong folder? If the table is meant to cover more than the "
            "folder, set labels.max_unmatched to 1."
        )


def no_match(table: LabelTable, example: str) -> SiaugError:
    theirs = f"such as '{example}'" if example else "none"
    return SiaugError(
        f"No row of {table.source} matches an image. The table has {table.keyed_by} values such as "
        f"'{table.rows.key.iloc[0]}'; the images have {theirs}. If another column names the images, or this "
        "one holds another kind of id, give its role in labels.columns."
    )


def _refuse_one_cause(table: LabelTable, lost: pd.DataFrame, spare: pd.Series, by_name: bool) -> None:
    comparable = stem if by_name else str.casefold
    keys = [comparable(key) for key in lost.key.tolist()]
    names = {comparable(name): name for name in spare.unique().tolist() if name}
    for form, share, cause in _CAUSES:
        forms = {form(name): name for name in names}
        pairs = [
            (position, names[twin])
            for position, key in enumerate(keys)
            if form(key) and (twin := forms.get(form(key), key)) != key
        ]
        if len(pairs) > share * len(keys) and (not share or len(pairs) > 1):
            row, name = lost.iloc[pairs[0][0]], pairs[0][1]
            raise SiaugError(
                f"{table.source}: {len(pairs):,} rows match no image for one reason. Row {row.row} has "
                f"'{row.key}' where an image has '{name}': {cause}."
            )
