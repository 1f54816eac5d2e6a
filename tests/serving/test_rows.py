import csv
import io
import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.xray import Header
from siaug_serving.outcome import Outcome, Status
from siaug_serving.rows import RowFormat

TEXT = st.text("=+-@,;\"' \t\r\n\0aé", max_size=8)
CLASHING = ["path", "status", "label_status", "A", "A_positive", "label_A", "=A"]


@given(st.lists(st.sampled_from(CLASHING), unique=True))
def test_every_label_keeps_a_column_of_its_own(labels):
    rows = RowFormat(Path("scores.jsonl"), labels, "m")
    outcome = Outcome(Status.OK, probabilities={label: index / 10 for index, label in enumerate(labels)})
    record = json.loads(rows.line("/x", outcome))
    assert (record["path"], record["status"]) == ("/x", "ok")
    assert list(record.values())[7::2] == list(outcome.probabilities.values())


@given(TEXT, TEXT, TEXT)
def test_no_text_breaks_a_row_or_becomes_a_formula(name, message, uid):
    rows = RowFormat(Path("scores.csv"), ["=A"], "m")
    line = rows.line(name.replace("\0", ""), Outcome(Status.FAILED, message, Header(sop_instance_uid=uid)))
    table = list(csv.reader(io.StringIO(rows.heading + line, newline=""), strict=True))
    assert list(map(len, table)) == [9, 9]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in table for cell in row)
