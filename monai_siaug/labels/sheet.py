"""A CSV or Excel file as a table of text, however it was saved."""

import csv
import gzip
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

from monai_siaug.errors import SiaugError

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MAX_BYTES = 256 << 20
HEADER_WITHIN = 50


def plain(name: str) -> str:
    """A column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_text(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SiaugError(f"{path} is not a complete gzip file: {error}") from None
    if len(content) > MAX_BYTES:
        raise SiaugError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit for a label table.")
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return unicodedata.normalize("NFC", text or "")


def read_sheet(path: Path, is_header: Callable[[set[str]], bool]) -> pd.DataFrame | None:
    """The rows below the header, indexed by their number as a spreadsheet shows it; None without a header.

    `is_header` sees a row's cells in their `plain` form. The fullest such row wins, so a title does not.
    """
    found = []
    for rows in _worksheets(path) if path.suffix.lower() in WORKBOOKS else _dialects(path):
        with suppress(SiaugError):  # quotes only pair up under the right delimiter
            for number, row in enumerate(islice(rows(), HEADER_WITHIN), 1):
                if is_header(names := {plain(cell) for cell in row} - {""}):
                    found.append((len(names), rows, number))
    if not found:
        return None
    _, rows, number = max(found, key=lambda candidate: candidate[0])
    if path.suffix.lower() in WORKBOOKS and len({candidate[1] for candidate in found}) > 1:
        raise SiaugError(f"{path} has label tables on several sheets. Put them on one, or save one as CSV.")
    return _table(path, islice(rows(), number - 1, None), number)


def _dialects(path: Path) -> list[Callable[[], Iterable[list[str]]]]:
    text = read_text(path) + "\n\n"  # the last row is then empty, unless a quote swallows it

    def rows(delimiter: str) -> Iterator[list[str]]:
        lines = (line.group() for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)", text))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        finished = 0
        with suppress(csv.Error):  # a cell of absurd length
            for row in reader:
                yield row
                finished += 1
            if not row:
                return
            finished -= 1
        raise SiaugError(f"{path}, row {finished + 1}: a quote is left open.")

    return [partial(rows, delimiter) for delimiter in ",;\t|"]


def _worksheets(path: Path) -> list[Callable[[], Iterable[list[str]]]]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise SiaugError(f"{path} is not a workbook that we can read: {error}") from None
    return [sheet.to_numpy().tolist for sheet in sheets.values()]


def _table(path: Path, rows: Iterator[list[str]], header_number: int) -> pd.DataFrame:
    header = [" ".join(cell.split()) for cell in next(rows)]
    named = [name.casefold() for name in header if name]
    if repeated := [name for name in header if named.count(name.casefold()) > 1]:
        raise SiaugError(f"{path}, row {header_number}: two columns are called '{repeated[0]}'.")
    width = max(position for position, name in enumerate(header) if name) + 1
    kept = {}
    for number, row in enumerate(rows, header_number + 1):
        row = [cell.strip() for cell in row]
        if any(row[len(header) :]):
            raise SiaugError(f"{path}, row {number}: more cells than the header has. Is a quote missing?")
        if any(row) and row[:width] != header[:width]:  # joined exports repeat the header
            kept[number] = row[:width] + [""] * (width - len(row))
    table = pd.DataFrame(list(kept.values()), index=list(kept), columns=header[:width], dtype=str)
    return table.loc[:, table.columns != ""]
