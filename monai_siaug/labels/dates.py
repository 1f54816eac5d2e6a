"""A column of dates. One cell such as 01/02/2024 means two days; the whole column usually means one."""

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import get_args

import pandas as pd

from monai_siaug.labels.cells import NO_ANSWER, BadCell, each, word
from monai_siaug.params.labels import DateOrder

_SPREADSHEET_EPOCH = date(1899, 12, 30)
# How a month's name begins in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = [
    "jan|jän|ene|gen", "feb|f[eé]v", "mar|mär|mrz|maa|mrt", "apr|avr|abr", "ma[yig]|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|ao[uû]|ago", "sep|set", "o[ck]t|ott|out", "nov", "d[eé][cz]|dic",
]  # fmt: skip
_TIME = r"[t\s,:]+\d{1,2}:\d\d.*$"
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[\s,.]+"
_SHORT = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(\d\d|\d{4})(?:\s.*)?")


def read_dates(cells: pd.Series, order: DateOrder | None) -> pd.Series:
    """As YYYY-MM-DD, and empty where the cell is."""
    distinct = cells.unique().tolist()
    readings = {
        each: [_day(cell, each) for cell in distinct] for each in ([order] if order else get_args(DateOrder))
    }
    if not order and any("/" in cell for cell in distinct):
        del readings["year_first"]  # 24/01/31 is all but unknown, and 2024/01/31 is read in any order
    possible = {each: days for each, days in readings.items() if None not in days}
    if not possible:
        best = min(readings, key=lambda each: readings[each].count(None))
        each(cells, lambda cell: _day(cell, best), "a date in the form of that column's other cells")
    days, *others = possible.values()
    for other in others:
        if differing := [n for n, day in enumerate(days) if day != other[n]]:
            n = differing[0]
            raise BadCell(
                f"column '{cells.name}': '{distinct[n]}' may be {days[n]} or {other[n]}, and no other cell "
                f"decides it. Set labels.dates to {' or '.join(possible)}."
            )
    _refuse_half_converted(cells.name, distinct, days)
    return cells.map(dict(zip(distinct, days, strict=True)))


def _refuse_half_converted(name: object, cells: list[str], days: list) -> None:
    """A spreadsheet in another locale converts 02/03/2024 to the wrong day, and leaves 14/03/2024 as text."""
    text: list[int] = []
    converted: list[int] = []
    for cell, day in zip(cells, days, strict=True):
        if day:
            (text if _SHORT.fullmatch(cell) else converted).append(int(day[-2:]))
    if text and converted and min(text) > 12 >= max(converted):
        raise BadCell(
            f"column '{name}': a spreadsheet has converted only the dates up to the 12th, and so has "
            "probably swapped their day and month. Export the table again with that column as text."
        )


def _day(cell: str, order: DateOrder) -> str | None:
    text = word(cell)
    if text in NO_ANSWER:
        return ""
    if serial := re.fullmatch(r"([2-6]\d{4})([.,]\d+)?", text):
        return (_SPREADSHEET_EPOCH + timedelta(int(serial[1]))).isoformat()
    if fields := _fields(re.sub(f"{_TIME}|{_WEEKDAY}", "", text), order):
        year, month, day = map(int, fields)
        if len(fields[0]) == 2:
            year += 2000 if 2000 + year <= date.today().year else 1900
        with suppress(ValueError):
            # X-rays from before 1970 are not digital, so that reading of a short year is not a real one.
            return date(year, month, day).isoformat() if year >= 1970 or len(fields[0]) == 4 else None
    return None


def _fields(text: str, order: DateOrder) -> tuple[str, ...] | None:
    """Year, month and day."""
    if found := re.match(
        r"(\d{4})\D+(\d\d?)\D+(\d\d?)(?!\d)|([12]\d{3})(\d\d)(\d\d)(?:\d{4,6})?(?!\d)", text
    ):
        return tuple(filter(None, found.groups()))
    if found := _SHORT.fullmatch(text):
        first, _, second, third = found.groups()
        orders = {"day_first": (third, second, first), "month_first": (third, first, second)}
        return orders.get(order, (first, second, third))
    months = [str(n) for n, names in enumerate(_MONTHS, 1) if re.search(rf"(?<![^\W\d])({names})", text)]
    numbers = re.findall(r"\d+", text)
    if len(months) != 1 or len(numbers) != 2:
        return None
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    return (year, months[0], day) if len(year) in (2, 4) else None
