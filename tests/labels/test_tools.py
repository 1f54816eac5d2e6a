"""What annotation tools, pandas and Excel write."""

import json
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from monai_siaug.errors import SiaugError
from monai_siaug.labels.label_table import read_labels
from monai_siaug.params.labels import Labels
from tests.labels.conftest import said


def choices(*names, **more):
    result = {"from_name": "seen", "to_name": "image", "type": "choices", "value": {"choices": list(names)}}
    return {"id": 1, "completed_by": 1, "result": [result]} | more


def test_label_studio_csv(read):
    box = {"x": 1, "y": 2, "width": 3, "height": 4, "rectanglelabels": ["Azygos lobe"]}
    rows = [
        ["/data/upload/3/8f2a1c9e-a.png", 1, json.dumps({"choices": ["Mass", "Azygos lobe"]})],
        ["/data/local-files/?d=ward%201/b.png", 1, "Normal"],
        ["https://store.example/c.png?signature=1", 2, json.dumps([box, box])],
        ["/data/upload/3/00000000-d.png", None, None],
    ]
    export = pd.DataFrame(rows, columns=["image", "annotator", "seen"])
    table = read(
        export.assign(annotation_id=range(4), id=range(4), lead_time=1, agreement=1).to_csv(index=False)
    )
    assert table.rows.key.tolist() == ["a.png", "ward 1/b.png", "https://store.example/c.png", "d.png"]
    assert said(table) == "Azygos lobe 101., Mass 100., No Finding 010."


def test_label_studio_json_counts_neither_skips_nor_predictions(read):
    reads = [choices("Mass"), choices("Mass", "Edema", completed_by=2), choices("Normal", completed_by=3)]
    tasks = [
        {"data": {"image": "/data/upload/1/0123abcd-a.png"}, "annotations": reads},
        {"data": {"image": "b.png"}, "annotations": [choices("Normal", was_cancelled=True)]},
        {"data": {"image": "c.png"}, "annotations": [], "predictions": [choices("Mass")]},
    ]
    assert said(read(json.dumps(tasks), "project.json")) == "Edema 0.., Mass 1.., No Finding 0.."


def test_mdai_joins_a_studys_labels_and_its_boxes(read):
    labels = [{"id": "L_1", "name": "Typical appearance"}, {"id": "L_2", "name": "Opacity"}]
    marks = [
        {"StudyInstanceUID": "1.1", "labelId": "L_1", "createdById": "U_1"},
        {"StudyInstanceUID": "1.1", "SOPInstanceUID": "1.1.1", "labelId": "L_2", "createdById": "U_1"},
        {"StudyInstanceUID": "1.2", "SOPInstanceUID": "1.2.1", "labelId": "L_2", "createdById": "U_1"},
    ]
    table = read(
        json.dumps({"labelGroups": [{"labels": labels}], "datasets": [{"annotations": marks}]}), "a.json"
    )
    assert (table.keyed_by, said(table)) == ("study_instance_uid", "Opacity 11, Typical appearance 10")


CVAT = """<?xml version="1.0" encoding="utf-8"?><annotations><version>1.1</version>
<image id="0" name="a.png"><tag label="Mass"/><box label="Edema" xtl="1"/></image>
<image id="1" name="b.png"><polygon label="Mass"/></image><image id="2" name="c.png"/></annotations>"""
COCO = {
    "images": [{"id": n, "file_name": f"{name}.png"} for n, name in enumerate("abc")],
    "categories": [{"id": 1, "name": "Mass"}, {"id": 2, "name": "Edema"}],
    "annotations": [{"image_id": image, "category_id": kind} for image, kind in [(0, 1), (0, 2), (1, 1)]],
}


@pytest.mark.parametrize(("content", "name"), [(CVAT, "annotations.xml"), (json.dumps(COCO), "coco.json")])
def test_an_image_without_a_box_may_not_have_been_opened(read, content, name):
    with pytest.raises(SiaugError, match=r"labels\.blank"):
        read(content, name)
    assert said(read(content, name, blank="negative")) == "Edema 100, Mass 110"
    assert said(read(content, name, blank="unknown")) == "Edema 10., Mass 11."


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.xml", "a.parquet"])
@pytest.mark.parametrize("content", ["", "[1]", '{"categories": 1}', "<a/>", "[" * 5000])
def test_other_content_is_refused(read, name, content):
    with pytest.raises(SiaugError, match=name):
        read(content, name)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.json", lambda frame, path: frame.to_json(path)),
        ("a.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("a.parquet", lambda frame, path: frame.set_index("file").to_parquet(path)),
        ("a.xlsx", lambda frame, path: frame.set_index(["patient", "file"]).to_excel(path)),  # merges cells
    ],
)
def test_pandas(tmp_path, name, write):
    write(pd.DataFrame({"file": list("abc"), "patient": [7, 7, 8], "Mass": [1, None, 0]}), tmp_path / name)
    table = read_labels(tmp_path / name, Labels())
    assert (table.rows.patient.tolist(), said(table)) == (["7", "7", "8"], "Mass 1.0")


def workbook(path, rows, **stray):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in stray.items():
        book.active[place] = value
    book.save(path)
    return book


@pytest.mark.parametrize("first", [5102030000000010, 51020300000000100000])
def test_ids_that_excel_has_rounded(tmp_path, first):
    workbook(tmp_path / "a.xlsx", [["accession", "Mass"], *([first + 10**5 * n, n % 2] for n in range(4))])
    with pytest.raises(SiaugError, match=r"row 2.*rounded"):
        read_labels(tmp_path / "a.xlsx", Labels())


def test_a_table_that_does_not_start_in_the_corner(tmp_path):
    workbook(tmp_path / "a.xlsx", [], C4="file", D4="Mass", C5="a", D5=1, C7="b", D7=0)
    assert read_labels(tmp_path / "a.xlsx", Labels()).rows.row.tolist() == [5, 7]


def test_one_of_several_worksheets(tmp_path):
    book = workbook(tmp_path / "a.xlsx", [["file", "Mass"], ["a", 1]])
    book.copy_worksheet(book.active)["B2"] = 0
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(SiaugError, match=r"Sheet, Sheet Copy.*labels\.sheet"):
        read_labels(tmp_path / "a.xlsx", Labels())
    assert said(read_labels(tmp_path / "a.xlsx", Labels(sheet="Sheet Copy"))) == "Mass 0"


def test_a_stray_cell_in_an_opendocument_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        rows = '<table:table-row table:number-rows-repeated="1048570"/><table:table-row>'
        archive.writestr("content.xml", rows + '<table:table-cell office:value-type="string"/>')
    with pytest.raises(SiaugError, match="stray cell"):
        read_labels(tmp_path / "a.ods", Labels())


def test_records_with_ever_new_fields(read):
    with pytest.raises(SiaugError, match="over 2,000 fields"):
        read(json.dumps([{"file": "a", f"field {n}": 1} for n in range(16000)]), "a.json")


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_huge_shapes_get_an_answer_within_2_gb(tmp_path):
    rows = [["file", "Mass"], ["a", 1], ["b", 0]]
    workbook(tmp_path / "corner.xlsx", rows, XFD1048576="x")
    workbook(tmp_path / "low.xlsx", rows, CA1048576=1)
    header = "file,Mass" + "".join(f",Column{n}" for n in range(16000))
    (tmp_path / "padded.csv").write_text(f"{header}\na,1{',' * 16000}\nb,0\n")
    (tmp_path / "wide.csv").write_text(f"{header}\n" + f"a,1{',0' * 16000}\n" * 100)
    code = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30));"
        "resource.setrlimit(resource.RLIMIT_CPU, (30, 30)); from monai_siaug.cli.main import main;"
        "[main(['labels', name]) for name in sys.argv[1:]]"
    )
    done = subprocess.run([sys.executable, "-c", code, *tmp_path.iterdir()], capture_output=True, text=True)
    assert done.stdout == "file,Mass\na,1\nb,0\n" * 3
    assert "wide.csv has over 2,000 columns" in done.stderr
