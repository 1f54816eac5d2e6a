from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

from monai_siaug.errors import SiaugError
from monai_siaug.labels.layouts import SHEET_COMMENT
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.splits.suggest import needs, suggest
from tests.ingest.workspace import run_stages, settings, write_image, write_table

SHEET = Path("sheet.xlsx")


def fill_in():
    workbook = load_workbook(SHEET)
    for number, row in enumerate(workbook.active.iter_rows(min_row=2)):
        row[-2].value = number % 2
    workbook.save(SHEET)
    return pd.read_excel(SHEET, dtype=str, engine="openpyxl")


def test_held_out_studies_come_first_and_read_back_in(workspace):
    for n in range(100):
        write_image(f"images/{n}.dcm", PatientID=f"H{n // 2}", AccessionNumber=f"{n // 2:05d}")
    write_table("labels.csv", "accession_number,Edema", [[f"{n:05d}", n % 2] for n in range(25)])
    before = run_stages()
    reserve = set(before.index[(before.part != "train") & (before.labels == "")])
    test = load_cohort("test")
    positive = test.table.patient[test.targets[:, 0] == 1].nunique()
    short = 10 - min(positive, test.table.patient.nunique() - positive)
    assert needs(pd.Series()).loc["Edema", "test"].tolist()[:2] == [positive, short]

    suggest(settings(), len(reserve) // 2 + 2, SHEET)
    assert list(fill_in()) == ["accession_number", "Edema", SHEET_COMMENT]
    with pytest.raises(SiaugError, match="exists"):
        suggest(settings(), 1, SHEET)
    after = run_stages({"own": {"role": "train", "images": "images", "labels": ["labels.csv", SHEET]}})
    added = set(after.index[after.labels != before.labels])
    assert reserve < added
    assert len(added) == len(reserve) + 4
    cohort = load_cohort("all")
    assert cohort.table.by_study.all()
    assert set(cohort.table.study.value_counts()) == {2}


def test_each_study_gets_a_key_that_names_it_alone(workspace):
    for n in range(30):
        write_image(f"images/{n}.dcm", PatientID=f"H{n}")
    write_table("labels.csv", "file,Edema", [[n, n % 2] for n in range(30)])
    for name, tags in {
        "a": {"AccessionNumber": "=1+1"},
        "b": {"AccessionNumber": "twice", "StudyInstanceUID": "1.2.3"},
        "c": {"AccessionNumber": "twice", "StudyInstanceUID": "1.2.4"},
        "-d": {},
    }.items():
        write_image(f"images/{name}.dcm", PatientID=f"P{name}", **tags)
    run_stages()
    suggest(settings(), 99, SHEET)
    assert {cell.data_type for cell in load_workbook(SHEET).active["A"] if cell.value} == {"s"}
    assert set(fill_in().iloc[:, :3].stack().dropna()) == {"=1+1", "1.2.3", "1.2.4", "-d.dcm"}
    after = run_stages({"own": {"role": "train", "images": "images", "labels": ["labels.csv", SHEET]}})
    assert set(after.labels) == {"radiologist"}
    with pytest.raises(SiaugError, match=r"labels already .*manifest\.csv"):
        suggest(settings(), 1, Path("next.xlsx"))
