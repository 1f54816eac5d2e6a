"""A table of report text, keyed like a label table, as a table of labels. No text is kept."""

from pathlib import Path

import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.labels.cells import BadCell
from monai_siaug.labels.findings import join_namesakes
from monai_siaug.labels.keyed_sheet import naming, open_sheet
from monai_siaug.labels.label_table import LabelTable, decided, table_of
from monai_siaug.labels.names import LABEL
from monai_siaug.labels.readers import merge_rows, subjects
from monai_siaug.labels.reports.labelling import columns_in_doubt, label_reports, text_columns, write_review
from monai_siaug.labels.reports.vocabulary import load_vocabulary
from monai_siaug.labels.roles import ask
from monai_siaug.labels.spelling import Speller
from monai_siaug.params.labels import Labels


def read_reports(
    path: Path,
    settings: Labels,
    dated: bool = False,
    review: Path | None = None,
    keep_uncertain: bool = False,
) -> LabelTable:
    """`review` is a file for the sentence behind each label."""
    if review and review.exists() and review.samefile(path):
        raise SiaugError(f"The review sheet would replace {path}. Give it another name.")
    vocabulary = load_vocabulary(settings.vocabulary and settings.vocabulary.expanduser())
    sheet = open_sheet(path, settings)
    with naming(path):
        unstated = [name for name in sheet.cells if name not in sheet.roles.stated]
        columns = sheet.roles.of("report") or text_columns(unstated, vocabulary)
        if not columns:
            proposal = dict.fromkeys(sheet.roles.left or ["NAME"], "ignore  # or report")
            raise ask("which column holds the text of the reports?", proposal)
        keys = sheet.keys(columns)
        _refuse_spilt_text(keys)
        unread = [name for name in unstated if name not in columns]
        if not sheet.roles.of("report") and (unclear := columns_in_doubt(sheet.cells[unread], vocabulary)):
            proposal = dict.fromkeys(columns, "report") | dict.fromkeys(unclear, "ignore  # or report")
            raise ask(f"is '{unclear[0]}' a part of the report?", proposal)
        details = sheet.details(keys, settings, dated).assign(reader="")
        rows, _ = merge_rows(details, add_up=False, rule=None)
    rows = rows.set_axis(rows.row.to_numpy())
    texts = _joined(sheet.cells[columns], subjects(details)).set_axis(rows.index)
    try:
        found = label_reports(texts, vocabulary)
    except SiaugError as error:
        raise SiaugError(f"{path}: {error}") from None
    if review:
        write_review(review, found, rows.key.rename(rows.keyed_by.iloc[0]))
    labels = found.labels if keep_uncertain else decided(found.labels, settings.uncertain)
    labels = join_namesakes(labels.rename(columns=Speller(settings)))
    sheet.notes += found.notes
    table = table_of(rows.join(labels.add_prefix(LABEL)), sheet, path)
    table.layout, table.covers_more = "reports", True
    return table


def _refuse_spilt_text(keys: pd.DataFrame) -> None:
    """Unquoted line breaks cut each report short, and put the rest of it where the ids belong."""
    spilt = keys.key.str.contains(r"\w\w \w+ \w\w|\w: ") & ~keys.key.str.contains(r"\.\w{3,5}$")
    if spilt.any():
        raise BadCell(
            f"row {spilt.idxmax()}: it has text in place of an id. Export the table again with the "
            "reports in quotes, or as a workbook."
        )


def _joined(texts: pd.DataFrame, studies: pd.Index) -> pd.DataFrame:
    """A study's rows are an addendum, or one line of text each. They are read as one report, in order."""
    texts = texts.set_axis(studies)
    several = studies.duplicated(keep=False)
    return pd.concat([texts[~several], texts[several].groupby(level=0).agg("\n".join)]).sort_index()
