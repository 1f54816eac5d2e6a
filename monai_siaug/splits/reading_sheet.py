"""The workbook that a radiologist fills in. It shows no part, report or score, which would bias the read."""

from pathlib import Path

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from monai_siaug.labels.layouts import SHEET_COMMENT
from monai_siaug.storage.atomic import replacing

_HOW = "1 if present, 0 if absent, ? if uncertain. An empty cell means not read."


def write_sheet(keys: pd.DataFrame, findings: list[str], file: Path) -> None:
    workbook = Workbook()
    sheet = workbook.active
    sheet.title = "Studies"
    header = [*keys.columns, *findings, SHEET_COMMENT]
    for row, texts in enumerate([header, *keys.itertuples(index=False)], 1):
        for column, text in enumerate(texts, 1):
            cell = sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub("?", text))
            cell.data_type, cell.number_format = "s", "@"  # never a formula or a number
    for column, cell in enumerate(sheet[1], 1):
        cell.font, cell.alignment = Font(bold=True), Alignment(wrap_text=True, vertical="top")
        sheet.column_dimensions[get_column_letter(column)].width = 18 if cell.value in findings else 32
    first, last = get_column_letter(keys.shape[1] + 1), get_column_letter(len(header) - 1)
    menu = DataValidation(
        type="list",
        formula1='"1,0,?"',
        allow_blank=True,
        prompt=_HOW,
        error=_HOW,
        showInputMessage=True,
        showErrorMessage=True,
    )
    menu.add(f"{first}2:{last}{len(keys) + 1}")
    sheet.add_data_validation(menu)
    sheet.freeze_panes = f"{first}2"
    with replacing(file) as scratch:
        workbook.save(scratch)
