"""A file as a table of text, however it was saved."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise, takewhile
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

from monai_siaug.errors import SiaugError
from monai_siaug.labels.annotations import ANNOTATION_FILES, annotation_rows
from monai_siaug.labels.matching import has_image_suffix
from monai_siaug.labels.workbook import WORKBOOKS, Rows, worksheets

MAX_BYTES = 384 << 20
MAX_COLUMNS = 2000
MAX_CELLS = 30_000_000
HEADER_WITHIN = 50
_BLOCK = 20_000


def plain(name: str) -> str:
    """A column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def read_text(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SiaugError(f"{path} is not a complete gzip file: {error}") from None
    if len(content) > MAX_BYTES:
        raise SiaugError(f"{path} is larger than {MAX_BYTES >> 20} MB. Split it into several tables.")
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return unicodedata.normalize("NFC", text or "")


def read_sheet(
    path: Path, is_header: Callable[[set[str]], bool], worksheet: str | None = None
) -> pd.DataFrame | None:
    """The rows below the header, indexed by their number as a spreadsheet shows it; None without a header.

    `is_header` sees a row's cells in their `plain` form. The fullest such row wins, so a title does not.
    Failing that, the header is the row above the first that names an image file.
    """
    in_workbook = path.suffix.lower() in WORKBOOKS
    readings = worksheets(path) if in_workbook else _readings(path)
    if in_workbook and worksheet in readings:
        readings = {worksheet: readings[worksheet]}
    found = {name: best for name, rows in readings.items() if (best := _best_header(rows(), is_header))}
    if not found:
        return None
    name = max(found, key=lambda name: found[name][:2])
    if in_workbook and len(rivals := [other for other in found if found[other][0] == found[name][0]]) > 1:
        raise SiaugError(
            f"{path} has tables on several sheets: {', '.join(rivals)}. Name one in labels.sheet, or save "
            "each as a file of its own."
        )
    return _table(path, readings[name](), found[name][2], in_workbook)


def _best_header(rows: Rows, is_header: Callable[[set[str]], bool]) -> tuple[bool, int, int] | None:
    """Whether it was known by its names, how many those are, and its row."""
    top, found = [], []
    with suppress(SiaugError):  # quotes only pair up under the right delimiter
        for number, row in takewhile(lambda row: row[0] <= HEADER_WITHIN, rows):
            if any(row):
                top.append((number, row[:MAX_COLUMNS]))
    for (number, row), (_, below) in pairwise([*top, (0, [])]):
        size = len({plain(cell) for cell in row} - {""})
        if is_header({plain(cell or _unnamed(position)) for position, cell in enumerate(row)}):
            found.append((True, size, number))
        elif len(row) > 1 and any(map(has_image_suffix, below)) and not any(map(has_image_suffix, row)):
            found.append((False, size, number))
    return max(found, key=lambda header: header[:2], default=None)


def _unnamed(position: int) -> str:
    return f"Unnamed: {position}"  # as pandas calls it


def _readings(path: Path) -> dict[str, Callable[[], Rows]]:
    if path.suffix.lower() in ANNOTATION_FILES:
        table = annotation_rows(path, read_text, MAX_COLUMNS)
        return {"": lambda: enumerate(table)}
    content = read_text(path).encode()  # one curly quote doubles the size of the whole text as a string

    def lines() -> Iterator[str]:
        yield from io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
        yield "\n"  # the last row is then empty, unless a quote swallows it

    def rows(delimiter: str) -> Rows:
        finished = 0
        with suppress(csv.Error):  # a cell of absurd length
            for finished, row in enumerate(
                csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 1
            ):
                yield finished, row
            if not row:
                return
            finished -= 1
        raise SiaugError(f"{path}, row {finished + 1}: a quote is left open.")

    return {delimiter: partial(rows, delimiter) for delimiter in ",;\t|"}


def _table(path: Path, rows: Rows, header_number: int, in_workbook: bool) -> pd.DataFrame:
    header = [" ".join(cell.split()) for cell in next(row for number, row in rows if number == header_number)]
    width = max((position + 1 for position, name in enumerate(header[:MAX_COLUMNS]) if name), default=1)
    kept = {}
    for number, row in rows:
        if any(row[MAX_COLUMNS : len(header)]) and any(header[MAX_COLUMNS:]):
            raise SiaugError(f"{path} has over {MAX_COLUMNS:,} columns. Keep only the ids and the labels.")
        if not in_workbook and any(map(str.strip, row[len(header) :])):
            raise SiaugError(f"{path}, row {number}: more cells than the header has. Is a quote missing?")
        row = [cell.strip() for cell in row[:MAX_COLUMNS]]
        if not any(row[:width]) or row[:width] == header[:width]:  # joined exports repeat the header
            continue
        if any(row[width:]):
            width = max(position + 1 for position, cell in enumerate(row) if cell)
        kept[number] = row[:width]
        if len(kept) * width > MAX_CELLS:
            raise SiaugError(f"{path} has over {MAX_CELLS:,} cells. Keep only the ids and the labels.")
    for row in kept.values():
        row += [""] * (width - len(row))
    names = _distinct(path, header_number, (header + [""] * width)[:width])
    numbers, blocks = list(kept), []
    for start in range(0, max(len(numbers), 1), _BLOCK):  # so that the text is never in memory twice
        block = numbers[start : start + _BLOCK]
        blocks.append(pd.DataFrame([kept.pop(number) for number in block], block, names, dtype=str))
    table = pd.concat(blocks)
    return table[[name for name in names if not name.startswith("Unnamed: ") or (table[name] != "").any()]]


def _distinct(path: Path, number: int, header: list[str]) -> list[str]:
    names: dict[str, str] = {}
    for position, name in enumerate(header):
        name = name or _unnamed(position)
        if name.casefold() in names and name == "Complete?":  # REDCap ends every form with one
            name = f"Column {position + 1} {name}"
        if name.casefold() in names:
            raise SiaugError(f"{path}, row {number}: two columns are called '{name}'.")
        names[name.casefold()] = name
    return list(names.values())
