"""The tables among the test data's misread exports."""

import pytest

from monai_siaug.errors import SiaugError
from monai_siaug.labels.label_table import read_labels
from monai_siaug.params.labels import Labels
from tests.labels.conftest import said

SIX_ROWS = "Pleural Effusion 010110, Pneumothorax 100100"
READ = {
    "python-list/labels.csv": "Cardiomegaly 001000., kyphosis 000110., No Finding 100000., "
    "pacemaker 000111., Pleural Effusion 011000.",
    "list-cells/labels.csv": "Edema 11....0, Pleural Effusion 10....1",
    "redcap/raw.csv": "eff 010.1, ptx 100.1",
    "row-per-finding/long.csv": "Atelectasis 100, Nodule 010, Pleural Effusion 101",
    "total-row/total-row.csv": SIX_ROWS,
    "total-row/total-row.xlsx": SIX_ROWS,
}
STOPPED = {
    "adjudicated-columns/labels.csv": "Which is meant",
    "finding-beside-yes-no/labels.csv": "'survival' may be",
    "report-as-findings/labels.csv": "report text",
    "excel-16-digits/labels.xlsx": "rounded",
}


def test_exports(real_data):
    folder = real_data / "exports"
    assert {name: said(read_labels(folder / name, Labels())) for name in READ} == READ
    for name, cause in STOPPED.items():
        with pytest.raises(SiaugError, match=cause):
            read_labels(folder / name, Labels())
    days = [read_labels(file, Labels(), dated=True).rows.date.tolist() for file in folder.glob("dates/*.csv")]
    assert days == [["2023-01-14", "2023-03-02", "2023-11-25", "2024-02-07", "2024-05-19", "2024-08-30"]] * 5
