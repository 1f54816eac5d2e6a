"""The columns of the outputs, as lines of CSV or JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

from monai_siaug.deployed.ledger import NO_VERDICT, Result
from monai_siaug.errors import SiaugError
from monai_siaug.storage.spreadsheet import as_text
from siaug_serving.results import UIDS, probabilities_of

JSON_LINES_SUFFIXES = {".jsonl", ".ndjson"}
MISLEADING_SUFFIXES = {".json", ".xlsx", ".xls", ".parquet", ".tsv", ".gz", ".zip", ".npz"}


class RowFormat:
    """One row for each file."""

    before = ("path", "status", "message", "model", *UIDS)
    after: tuple[str, ...] = ("scored_at", "model_version", "heatmap")

    def __init__(self, output: Path, labels: list[str]) -> None:
        if output.suffix.lower() in MISLEADING_SUFFIXES:
            raise SiaugError(f"Scores are not written as {output.suffix}. End the name in .csv or .jsonl.")
        self.labels = labels
        self.columns = [*self.before, *self._label_columns(), *self.after]
        self.is_json = output.suffix.lower() in JSON_LINES_SUFFIXES
        self.heading = b"" if self.is_json else _csv_line(self.columns)

    def _label_columns(self) -> list[str]:
        """`<label>` and `<label>_positive` for each, with `label_` in front where a name is taken."""
        columns = [*self.before, *self.after]
        for label in self.labels:
            while label in columns or f"{label}_positive" in columns:
                label = f"label_{label}"
            columns += [label, f"{label}_positive"]
        return columns[len(self.before) + len(self.after) :]

    def line(self, result: Result, **more: object) -> bytes:
        """`more` adds to the result's fields, or takes their place."""
        fields = result._asdict() | more
        cells = [fields[name] for name in self.before]
        for probability, verdict in zip(probabilities_of(result), result.verdicts, strict=True):
            # str gives the fewest digits that keep a float32.
            cells += [float(str(probability)), None if verdict == NO_VERDICT else int(verdict)]
        cells += [None] * (len(self.columns) - len(self.after) - len(cells))
        cells += [fields[name] for name in self.after]
        if self.is_json:
            return json.dumps(dict(zip(self.columns, cells, strict=True))).encode() + b"\n"
        return _csv_line(cells)

    def describes(self, file: Path) -> bool:
        """Also after a spreadsheet has saved the file with its own mark, quotes and separator."""
        first, second, *_ = names = [name.encode() for name in self.before[:4]]
        beginning = rb'\W*%s\W|\{"%s": ?".*", ?"%s":' % (rb"\W+".join(names), first, second)
        with file.open("rb") as stream:
            return bool(re.match(beginning, stream.readline(32768)))


def _csv_line(cells: Iterable) -> bytes:
    line = io.StringIO()
    # The writer quotes a carriage return only while it is part of its line ending.
    csv.writer(line).writerow([cell and as_text(cell) if isinstance(cell, str) else cell for cell in cells])
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"
