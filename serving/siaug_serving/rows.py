"""The columns of the output, as lines of CSV or JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

from monai_siaug.errors import SiaugError
from monai_siaug.storage.spreadsheet import as_text
from siaug_serving.inputs import printable
from siaug_serving.outcome import Outcome

UIDS = ["study_instance_uid", "series_instance_uid", "sop_instance_uid"]
FIXED_COLUMNS = ["path", "status", "message", "model", *UIDS]
JSON_LINES_SUFFIXES = {".jsonl", ".ndjson"}
MISLEADING_SUFFIXES = {".json", ".xlsx", ".xls", ".parquet", ".tsv", ".gz", ".zip", ".npz"}
LONGEST_TEXT = 500  # a broken header can hold megabytes, which CSV readers refuse in one cell

# How an output begins, also after a spreadsheet has saved it with its own mark, quotes and separator.
BEGINNING = re.compile(rb'\W*path\W+status\W+message\W+model\W|\{"path": ?".*", ?"status":')


def looks_like_scores(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(BEGINNING.match(stream.readline(32768)))


def label_columns(labels: list[str]) -> list[str]:
    """`<label>` and `<label>_positive` for each, with `label_` in front where a name is taken."""
    columns = list(FIXED_COLUMNS)
    for label in labels:
        while label in columns or f"{label}_positive" in columns:
            label = f"label_{label}"
        columns += [label, f"{label}_positive"]
    return columns[len(FIXED_COLUMNS) :]


class RowFormat:
    def __init__(self, output: Path, labels: list[str], model_identity: str) -> None:
        if output.suffix.lower() in MISLEADING_SUFFIXES:
            raise SiaugError(f"Scores are not written as {output.suffix}. End the name in .csv or .jsonl.")
        self.labels = labels
        self.model_identity = model_identity
        self.columns = FIXED_COLUMNS + label_columns(labels)
        self.is_json = output.suffix.lower() in JSON_LINES_SUFFIXES
        self.heading = "" if self.is_json else _csv_line(self.columns)

    def line(self, path: str, outcome: Outcome) -> str:
        uids = [_tidy(getattr(outcome.header, name, "")) for name in UIDS]
        cells: list = [printable(path), outcome.status, _tidy(outcome.message), self.model_identity, *uids]
        for label in self.labels:
            verdict = outcome.positive.get(label)
            cells += [outcome.probabilities.get(label), None if verdict is None else int(verdict)]
        if self.is_json:
            return json.dumps(dict(zip(self.columns, cells, strict=True))) + "\n"
        return _csv_line(cells)


def _tidy(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:LONGEST_TEXT])


def _csv_line(cells: Iterable) -> str:
    line = io.StringIO()
    # The writer quotes a carriage return only while it is part of its line ending.
    csv.writer(line).writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n") + "\n"
