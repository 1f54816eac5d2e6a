"""The one reader of label tables: any layout in, one row per image (or study) out."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug.labels.cells import UNCERTAIN, BadCell
from monai_siaug.labels.findings import Findings
from monai_siaug.labels.keyed_sheet import KeyedSheet, naming, open_sheet
from monai_siaug.labels.lists import REPORT_TEXT
from monai_siaug.labels.names import LABEL, label_columns
from monai_siaug.labels.readers import merge_rows
from monai_siaug.labels.roles import ask
from monai_siaug.params.labels import Labels, Uncertain

DETAILS = ["patient", "split", "view", "sex", "age", "date"]


@dataclass
class LabelTable:
    rows: pd.DataFrame  # key, keyed_by, row, DETAILS, then "label:<name>": 1, 0, or NaN for unknown
    keyed_by: str  # what most rows' keys are: one of column_names.KEYS
    layout: str
    has_patients: bool = True
    notes: list[str] = field(default_factory=list)
    source: str = "the label table"
    covers_more: bool = False  # whether rows without an image are to be expected


def tidy(rows: pd.DataFrame, keyed_by: str = "file") -> pd.DataFrame:
    """Give rows the columns of a LabelTable, in order."""
    labels = sorted(label_columns(rows), key=str.casefold)
    rows = rows.reindex(columns=["key", "keyed_by", "row", *DETAILS, *labels]).reset_index(drop=True)
    rows["keyed_by"] = rows.keyed_by.astype(object).fillna(keyed_by)
    text = ["key", "keyed_by", "patient", "split", "view", "sex", "date"]
    rows[text] = rows[text].astype(object).fillna("").astype(str)
    return rows.fillna({"row": 0}).astype({"row": "int64"} | dict.fromkeys(["age", *labels], "float32"))


def decided(labels: pd.DataFrame, uncertain: Uncertain) -> pd.DataFrame:
    return labels.mask(labels == UNCERTAIN, {"one": 1.0, "zero": 0.0, "ignore": np.nan}[uncertain])


def table_of(rows: pd.DataFrame, sheet: KeyedSheet, path: Path) -> LabelTable:
    rows, layout = tidy(rows), sheet.layout
    keyed_by = rows.keyed_by.mode()[0]
    return LabelTable(
        rows, keyed_by, layout.name, layout.has_patients, sheet.notes, str(path), bool(layout.tables)
    )


def read_labels(path: Path, settings: Labels, dated: bool = False, alone: bool = True) -> LabelTable:
    """With `dated`, unclear dates are an error. A table that is not `alone` may hold only ids and details."""
    return read_opened(path, open_sheet(path, settings), settings, dated, alone)


def read_opened(
    path: Path, sheet: KeyedSheet, settings: Labels, dated: bool, alone: bool = True
) -> LabelTable:
    with naming(path):
        rows = _rows(sheet, settings, dated, alone)
    table = table_of(sheet.layout.complete(tidy(rows), sheet.cells, path.parent), sheet, path)
    if (table.rows.split == "train").any():
        for sibling in (path.with_name(name) for name in sheet.layout.held_out_tables.split()):
            if sibling != path and sibling.is_file():
                more = read_labels(sibling, settings, dated).rows
                table.rows = tidy(pd.concat([table.rows, more]).drop_duplicates("key", keep="last"))
                table.notes.append(f"{sibling.name} was read too.")
    return table


def _rows(sheet: KeyedSheet, settings: Labels, dated: bool, alone: bool) -> pd.DataFrame:
    roles = sheet.roles
    roles.find_labels(sheet.cells, settings)
    content = roles.of("label", "findings")
    if not content and roles.of("report"):
        raise BadCell(f"column '{roles.of('report')[0]}' {REPORT_TEXT}")
    if not content and alone:
        proposal = dict.fromkeys(roles.left or ["NAME"], "ignore  # or label, or findings")
        raise ask("no column holds labels (1 and 0, yes and no, or the names of findings).", proposal)
    details = sheet.details(sheet.keys(content), settings, dated)
    findings = Findings(sheet.cells, roles, sheet.layout, settings)
    reads = [
        details.assign(reader=details.reader + reader).join(
            decided(labels, settings.uncertain).add_prefix(LABEL)
        )
        for reader, labels in findings.by_reader.items()
    ]
    rows, notes = merge_rows(pd.concat(reads or [details]), findings.one_per_row, settings.disagreement)
    sheet.notes += [*dict.fromkeys(findings.notes), *notes]
    if (unused := roles.left + roles.of("report")) and not sheet.layout.tables:
        more = f" and {len(unused) - 20:,} more" if len(unused) > 20 else ""
        sheet.notes.append(f"These columns are not read as labels: {', '.join(unused[:20])}{more}.")
    return rows
