"""Another product's scores, in a table keyed like a label table."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug.labels.cells import NO_ANSWER, BadCell, each, word
from monai_siaug.labels.column_names import LISTS
from monai_siaug.labels.finding_words import heads_a_finding
from monai_siaug.labels.keyed_sheet import KeyedSheet, naming, open_sheet
from monai_siaug.labels.label_table import LabelTable, table_of
from monai_siaug.labels.names import LABEL
from monai_siaug.labels.readers import merge_rows
from monai_siaug.labels.roles import ask
from monai_siaug.labels.sheet import plain
from monai_siaug.labels.spelling import Speller
from monai_siaug.params.labels import Labels

_SCORE = re.compile(r"(?i)(?<![^\W_])(score|prob|probability|confidence|pred|prediction|p)(?![^\W_])")


def read_scores(path: Path, settings: Labels) -> LabelTable:
    """A label's column holds its scores, on the product's own scale, and NaN where there is none.

    Name the model's labels in `settings.findings`, so that columns of those names are known.
    """
    sheet = open_sheet(path, settings)
    with naming(path):
        scores = _wide(sheet, Speller(settings))
        if scores.columns.empty:
            scores = _long(sheet, Speller(settings))
        scored = scores.notna().any(axis=1)
        sheet.cells = sheet.cells[scored]
        keys = sheet.keys(sheet.roles.of("label", "value"))
        rows = keys.assign(row=keys.index, reader="", patient="", split="").join(scores.add_prefix(LABEL))
        # A file that siaug-score has scored again has a later row.
        ours = list(sheet.cells.columns[:4]) == ["path", "status", "message", "model"]
        rows, _ = merge_rows(rows, False, settings.disagreement or ("last" if ours else None))
    return replace(table_of(rows, sheet, path), covers_more=True)


def _wide(sheet: KeyedSheet, spell: Speller) -> pd.DataFrame:
    found: dict[str, list[str]] = {}
    for column in sheet.roles.of("label") or sheet.roles.left:
        bare = column if spell.names(column) else _SCORE.sub("", column).strip(" _.-:()[]%") or column
        if column in sheet.roles.stated or spell.knows(bare) or heads_a_finding(bare):
            found.setdefault(spell(bare), []).append(column)
    for name, columns in found.items():
        if len(columns) > 1:
            raise ask(
                f"several columns may be the score for {name}.", dict.fromkeys(columns, "label  # or ignore")
            )
    sheet.roles.give([column for [column] in found.values()], "label")
    return pd.DataFrame({name: _numbers(sheet.cells[column]) for name, [column] in found.items() if name})


def _long(sheet: KeyedSheet, spell: Speller) -> pd.DataFrame:
    """A row for each image and finding."""
    roles = sheet.roles
    names = roles.of("findings") or [column for column in roles.left if plain(column) in LISTS]
    values = roles.of("value") or [column for column in roles.left if _SCORE.fullmatch(column)]
    if len(names) != 1 or len(values) != 1:
        raise BadCell(
            "header: no column is named after a finding. Say which label a column scores with labels.rename, "
            "or with --rename COLUMN=LABEL."
        )
    roles.give(values, "value")
    findings, scores = each(sheet.cells[names[0]], spell), _numbers(sheet.cells[values[0]])
    return pd.DataFrame(
        {name: scores.where(findings == name) for name in findings.unique() if name}, scores.index
    )


def _numbers(cells: pd.Series) -> pd.Series:
    def number(cell: str) -> float | None:
        if word(cell) in NO_ANSWER:
            return np.nan
        found = re.fullmatch(r"([-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?) ?(%?)", cell)
        return float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else None

    return each(cells, number, "a number").astype(float)
