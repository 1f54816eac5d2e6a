"""The worksheets of an Excel or OpenDocument file, as numbered rows of text."""

import math
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from monai_siaug.errors import SiaugError

Rows = Iterator[tuple[int, list[str]]]

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MAX_UNPACKED = 512 << 20
# Calamine reserves 32 bytes for every cell, filled or not, up to the last row and column in use.
MAX_AREA = 20_000_000
MAX_SPARSE_CELLS = 500_000
_WIDEST = 2048  # more than a table may have


def worksheets(path: Path) -> dict[str, Callable[[], Rows]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path) and _is_sparse(path):
            return _sparse_worksheets(path)
        book, merges = CalamineWorkbook.from_path(path), path.suffix.lower() != ".ods"
        sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in book.sheet_names]
        return {
            sheet.name: partial(_rows, sheet, sheet.merged_cell_ranges if merges else []) for sheet in sheets
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, SyntaxError, KeyError, ValueError) as error:
        raise SiaugError(f"{path} is not a workbook that we can read ({error}). Save it as CSV.") from None


def _is_sparse(path: Path) -> bool:
    """Whether an .xlsx file's sheets span a large area with few cells. A vast one with many is refused."""
    from openpyxl.utils import column_index_from_string, get_column_letter

    count = 0
    corners: dict[str, tuple[int, int]] = {}
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise SiaugError(f"{path} unpacks to over {MAX_UNPACKED >> 20} MB. Save it as CSV.")
        if "content.xml" in archive.namelist() and _has_far_cell(archive.read("content.xml")):
            raise SiaugError(f"{path} has a stray cell far below its table. Delete it, or save as .xlsx.")
        for name in (name for name in archive.namelist() if re.search(r"worksheets/[^/]*\.xml$", name)):
            with archive.open(name) as part:
                while chunk := part.read(1 << 22) + part.readline(1 << 10):
                    if not (cells := re.findall(rb' r="([A-Z]{1,3})(\d+)"', chunk)):
                        continue
                    count += len(cells)
                    columns = (column_index_from_string(letters.decode()) for letters in dict(cells))
                    corners[name] = row, column = (
                        int(cells[-1][1]),
                        max(corners.get(name, (0, 0))[1], *columns),
                    )
                    if count > MAX_SPARSE_CELLS and sum(map(math.prod, corners.values())) > MAX_AREA:
                        raise SiaugError(
                            f"{path} is too large: a sheet reaches to {get_column_letter(column)}{row}. "
                            "Delete all but the ids and labels, or save those as CSV."
                        )
    return count <= MAX_SPARSE_CELLS and sum(map(math.prod, corners.values())) > 10 * MAX_SPARSE_CELLS


def _has_far_cell(content: bytes) -> bool:
    """OpenDocument writes a run of empty rows as one, which Calamine expands if a value follows it."""
    sheets = content.split(b"</table:table>")
    gaps = ((sheet, re.search(rb'number-rows-repeated="\d{5}', sheet)) for sheet in sheets)
    return any(gap and sheet.find(b"value-type=", gap.end()) > 0 for sheet, gap in gaps)


def _rows(sheet: Any, merged: list) -> Rows:
    """A cell that is merged downwards, such as a patient's id beside several images, holds for each row."""
    if not sheet.start:
        return
    spans: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in merged:
        spans.setdefault(top, []).append((left - sheet.start[1], bottom))
    carried: dict[int, tuple[str, int]] = {}
    for number, values in enumerate(sheet.iter_rows()):
        row = [_text(value) if value != "" else "" for value in values]
        carried = {column: span for column, span in carried.items() if number <= span[1]}
        carried |= {
            column: (row[column], end) for column, end in spans.get(number, []) if 0 <= column < len(row)
        }
        for column, (cell, _) in carried.items():
            row[column] = cell
        yield number + 1, row


def _sparse_worksheets(path: Path) -> dict[str, Callable[[], Rows]]:
    """Far slower per cell, but a stray cell a million rows down costs nothing."""
    from openpyxl import load_workbook

    with path.open("rb") as file:
        found = {}
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            kept = [
                (number, [_text(value) for value in _trimmed(row[:_WIDEST])])
                for number, row in rows
                if any(row) or 0 in row
            ]
            found[sheet.title] = kept.__iter__
        return dict(found)


def _trimmed(row: tuple) -> tuple:
    """Without the empty cells at its end, which are there when a whole row is formatted."""
    return row[: len(row) - next((n for n, value in enumerate(reversed(row)) if value is not None), len(row))]


def _text(value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) > 2**53:  # its last digits are lost, and it must not pass for an id
            return f"{value:.14E}"
        return str(int(value)) if value == int(value) else str(value)
    return "" if value is None else unicodedata.normalize("NFC", str(value))
