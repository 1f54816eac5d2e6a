import csv
import io
import json
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.deployed.ledger import Result
from siaug_serving.results import tidy
from siaug_serving.rows import RowFormat

TEXT = st.text("=+-@,;\"' \t\r\n\0aé", max_size=8)
CLASHING = ["path", "status", "label_status", "A", "A_positive", "label_A", "=A", "heatmap"]


@given(st.lists(st.sampled_from(CLASHING), unique=True))
def test_every_label_keeps_a_column_of_its_own(labels):
    probabilities = [index / 10 for index in range(len(labels))]
    result = Result(
        "ok", "m", "", "/x", probabilities=np.float32(probabilities).tobytes(), verdicts="1" * len(labels)
    )
    record = json.loads(RowFormat(Path("scores.jsonl"), labels).line(result))
    assert (record["path"], record["status"], record["heatmap"]) == ("/x", "ok", "")
    assert list(record.values())[7:-3:2] == probabilities


@given(TEXT, TEXT, TEXT)
def test_no_text_breaks_a_row_or_becomes_a_formula(name, message, uid):
    rows = RowFormat(Path("scores.csv"), ["=A"])
    line = rows.line(
        Result("failed", "m", "", name.replace("\0", ""), tidy(message), sop_instance_uid=tidy(uid))
    )
    table = list(csv.reader(io.StringIO((rows.heading + line).decode(), newline=""), strict=True))
    assert list(map(len, table)) == [12, 12]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in table for cell in row)
