"""Rows that are about no image: totals, and whatever was typed below a table."""

import re

import pandas as pd

from monai_siaug.labels.matching import has_image_suffix

_TOTAL = (
    r"((grand|sub)[ -]?)?(totals?|totale|sum|summe|gesamt|somme|count|mean|average|prevalence|percent|%)"
    r"( (of )?(positives?|cases|images|studies))?[\s:=()%n\d]*"
)


def footer_rows(sheet: pd.DataFrame, keys: list[str]) -> list[int]:
    captions = dict.fromkeys([sheet.columns[0], *keys])
    found = {row for name in captions for row in sheet.index[sheet[name].str.fullmatch(_TOTAL, case=False)]}
    body = sheet.drop(index=list(found))
    while len(body) > 1 and (_is_note(body) or _is_sum(body, keys)):
        found.add(body.index[-1])
        body = body.iloc[:-1]
    return sorted(found)


def _is_note(sheet: pd.DataFrame) -> bool:
    """A last row with one cell, which lies well below the rest or is nothing like an id."""
    text, *others = list(filter(None, sheet.iloc[-1].tolist())) or [""]
    apart = sheet.index[-1] - sheet.index[-2] > 2
    return not others and not has_image_suffix(text) and (apart or not re.fullmatch(r"\W*\w\S*( \S+)?", text))


def _is_sum(sheet: pd.DataFrame, keys: list[str]) -> bool:
    """A last row, under any caption or none, that counts the ones above it."""
    last, above = sheet.iloc[-1], sheet.iloc[:-1]
    if any(has_image_suffix(last[name]) for name in keys):
        return False
    numbers = [name for name, cell in last.items() if cell.isdecimal()]
    counts = {name: (above[name] == "1").sum() for name in numbers if above[name].isin(["0", "1", ""]).all()}
    return (
        all(int(last[name]) == count for name, count in counts.items())
        and max(counts.values(), default=0) > 1
    )
