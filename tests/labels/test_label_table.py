import argparse
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.cli import labels as command
from monai_siaug.errors import SiaugError
from monai_siaug.labels.label_table import read_labels
from monai_siaug.params.labels import Labels
from tests.labels.conftest import targets

CLEAN = "file,patient_id,Pleural Effusion,Ödem\nmüller.png,007,1,0\n0002.png,012,0,1\n0003.png,012,,0\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("file,patient_id,Pleural Effusion", "FILE,Patient ID,pleural_effusion"),
        CLEAN.replace(",1,0", ",Yes,no").replace(",0,1", ",FALSE,1.0"),
        "Image, read by the night shift\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace(",", " , "),
        CLEAN + CLEAN,
    ],
)
def test_the_way_a_table_is_saved_does_not_matter(read, saved):
    table = read(saved)
    assert table.rows.key.tolist() == ["müller.png", "0002.png", "0003.png"]
    assert table.rows.patient.tolist() == ["007", "012", "012"]
    assert targets(table) == {"Pleural Effusion": [1, 0, -9], "Ödem": [0, 1, 0]}


@given(
    names=st.lists(st.text("abcXYZ019éüßñøÅ -_,;'", min_size=1, max_size=12), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, names, delimiter, encoding):
    file = tmp_path_factory.getbasetemp() / "written.csv"
    written = pd.DataFrame({"file": [f"{n}{name}.png" for n, name in enumerate(names)]})
    written.assign(Edema=written.index % 2).to_csv(file, sep=delimiter, encoding=encoding)
    table = read_labels(file, Labels())
    assert table.rows.key.tolist() == written.file.tolist()
    assert targets(table) == {"Edema": (written.index % 2).tolist()}


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Audit"], [], ["Accession Number", "MRN", "Edema"], [4711, "007", True], ["0815", 12, 0]):
        sheet.append(row)
    book.save(tmp_path / "audit.xlsx")
    table = read_labels(tmp_path / "audit.xlsx", Labels())
    assert table.keyed_by == "accession_number"
    assert table.rows[["key", "patient", "row"]].to_numpy().tolist() == [
        ["4711", "007", 4],
        ["0815", "12", 5],
    ]
    assert targets(table) == {"Edema": [1, 0]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title\nfile,A\na,1\n\nb,maybe\n", r"row 5, column 'A': 'maybe'"),
        ("file,Edema\na,mild\nb,severe\n", r"row 2, column 'Edema': 'mild'"),
        ("file,A\na.png,1\nb.png,0\n./A.PNG,0\n", "rows 2 and 4"),
        ("file,patient,A\na,p,1\na,q,1\n", "rows 2 and 3"),
        ("file,A\na,1\n,0\n", "row 3: it has labels"),
        ("file,A,a\nx,1,0\n", "two columns"),
        ("file,A\na,b,1\n", "row 2: more cells"),
        ('file,A\n"a,1\nb,0\nc,1\n', "row 2: a quote"),
        ("file,A,split\na,1,later\n", "row 2, column 'split'"),
        ("accession,A\n1.23457E+15,1\n", "row 2.*rounded"),
        ("file,age\na,3\n", "no column holds labels"),
        ("file,A\n", "no rows"),
        ("a.png,1\nb.png,0\n", "no header"),
        ("", "no header"),
        ("Image Index,Finding Labels,Follow-up #\na.png,Efusion,0\n", "row 2.*Efusion"),
    ],
)
def test_errors_name_the_cause(read, content, message):
    with pytest.raises(SiaugError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["labels.csv", "labels.csv.gz", "labels.xlsx"])
def test_damaged_files_are_refused(read, name):
    with pytest.raises(SiaugError, match=name):
        read(gzip.compress(CLEAN.encode())[:-20], name)


@pytest.mark.parametrize(("policy", "value"), [("one", 1), ("zero", 0), ("ignore", -9)])
def test_uncertain(read, policy, value):
    assert targets(read("file,A\na,-1\nb,0\n", uncertain=policy)) == {"A": [value, 0]}


def test_a_blank_is_unknown_except_in_a_column_of_ticks(read):
    table = read("file,Edema,Mass\na,1,x\nb,0,\nc,,x\nd,,\n")
    assert targets(table) == {"Edema": [1, 0, -9, -9], "Mass": [1, 0, 1, -9]}


def test_listed_findings_are_spelt_one_way_and_renamed(read):
    content = "file,labels\na,effusion|Mass\nb,NORMAL\nc,\nd,nodule; Tube\ne,tube\n"
    assert targets(read(content, rename={"mass": "Nodule/Mass", "Nodule": "Nodule/Mass"})) == {
        "No Finding": [0, 1, -9, 0, 0],
        "Nodule/Mass": [1, 0, -9, 1, 0],
        "Pleural Effusion": [1, 0, -9, 0, 0],
        "Tube": [0, 0, -9, 1, 1],
    }


def test_merged_columns_are_negative_only_if_both_are(read):
    table = read("file,A,B\na,1,\nb,0,\nc,0,0\n", rename={"A": "C", "B": "C"})
    assert targets(table) == {"C": [1, -9, 0]}


def test_ages(read):
    rows = read("file,A,age\na,1,058Y\nb,0,006M\nc,0,414\nd,0,Y\n").rows
    np.testing.assert_array_equal(rows.age, [58, 0.5, np.nan, np.nan])


def test_command_prints_csv_without_formulas(workspace, capsys):
    (workspace / "t.csv").write_text("file;Patient name;effusion;=A\n=1+1;Doe;-1;no\nb.png;Roe;no;yes\n")
    parser = argparse.ArgumentParser()
    command.add_parser(parser.add_subparsers())
    args = parser.parse_args(["labels", "t.csv", "--uncertain", "ignore", "--finding", "=A"])
    args.run(args)
    assert capsys.readouterr().out == "file,'=A,Pleural Effusion\n'=1+1,0,\nb.png,1,0\n"
