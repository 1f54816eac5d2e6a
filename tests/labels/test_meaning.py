"""Tables with one reading are read. Those with two stop, and the setting in the message then decides."""

import re

import pytest
from ruamel.yaml import YAML

from monai_siaug.errors import SiaugError
from monai_siaug.labels.layouts import SHEET_COMMENT
from tests.labels.conftest import said


def lines(text):
    """Rows are set apart by a slash with spaces."""
    return text.replace(" / ", "\n") + "\n"


ONE_READING = {
    "own name, alone": ("file,Kerley / a,1 / b,0", "Kerley 10"),
    "qualified names": ("file,Left PTX,has_nodules / a,1,0 / b,0,1", "has_nodules 01, Left PTX 10"),
    "bookkeeping": (",record_id,file,fold,Edema / 0,1,a,0,1 / 1,2,b,1,0", "Edema 10"),
    "about a finding": ("file,Edema,edema side,nodule mm / a,1,left,12 / b,0,,7.5", "Edema 10"),
    "a report beside labels": (
        "file,Edema,findings / a,1,There is mild edema. / b,0,The lungs are clear.",
        "Edema 10",
    ),
    "key by its cells": ("Aufnahme,Mass / a.png,1 / b.png,0", "Mass 10"),
    "the index as key": (",Mass / a.png,1 / b.png,0", "Mass 10"),
    "list by its cells": ("file,dx / a,Edema / b,normal", "Edema 10, No Finding 01"),
    "numbered lists": ("file,finding 1,finding 2 / a,Edema,Mass / b,Mass,", "Edema 10, Mass 11"),
    "a list and its one-hot": ("file,labels,Mass / a,Mass,1 / b,No Finding,0", "Mass 10, No Finding 01"),
    "python lists": (
        """file,labels / a,"['azygos lobe', ' mass']" / b,['mass'] / c,[]""",
        "azygos lobe 100, Mass 110",
    ),
    "empty list beside normal": ("file,labels / a,['normal'] / b,[] / c,[nan]", "No Finding 1.."),
    "numpy array": ("file,labels / a,['Edema' 'Mass'] / b,[np.str_('Mass')]", "Edema 10, Mass 11"),
    "sets and R": ("""file,labels / a,"{Edema,Mass}" / b,"c(""Mass"")" / c,set()""", "Edema 100, Mass 110"),
    "line breaks": ('file,labels / a,"Mass\r\nHernia" / b,Mass', "Hernia 10, Mass 11"),
    "no answer": (
        "file,labels / a,Mass / b,n/a / c,\u2013 / d,#REF! / e,Pending / f,not read",
        "Mass 1.....",
    ),
    "one finding or not": ("file,class / a,Pneumonia / b,No pneumonia", "Pneumonia 10"),
    "one finding or negative": ("file,class / a,Pneumonia / b,negative", "Pneumonia 10"),
    "row per finding": ("file,finding / a,Mass / b,Edema / a,Edema / a,Mass", "Edema 11, Mass 10"),
    "row per answer": ("file,finding,present / a,Mass,yes / a,Edema,no / b,Mass,no", "Edema 0., Mass 10"),
    "rows that add to each other": ("file,Edema,Mass / a,1, / a,,0 / b,0,1", "Edema 10, Mass 01"),
    "readers in rows": (
        "file,reader,Mass / a,A,1 / a,B,1 / a,C,0 / b,A,1 / b,B,0 / c,A,0 / c,B,",
        "Mass 1.0",
    ),
    "readers' boxes": ("file,rater,class / a,A,Mass / a,A,Mass / a,B,Edema / a,C,Edema", "Edema 1, Mass 0"),
    "readers in columns": ("file,Mass_r1,Mass_r2,Mass (reader 3) / a,1,1,0 / b,0,1,0", "Mass 10"),
    "readers' lists": (
        "file,reader1,reader2,reader3 / a,Mass,Mass,normal / b,normal,Mass,normal",
        "Mass 10, No Finding 01",
    ),
    "an adjudicator": ("file,Mass r1,Mass r2,Mass final / a,1,1,0 / b,0,0, / c,1,0,1", "Mass 001"),
    "not yet read": ("file,Edema,read / a,1,yes / b,0,yes / c,0,no / d,0,", "Edema 10.."),
    "status in words": ("file,Edema,status / a,x,Done / b,,Done / c,,In progress", "Edema 10."),
    "excluded": ("file,Edema,exclude / a,1, / b,0,0 / c,0,x", "Edema 10."),
    "ticks with a normal": ("file,Edema,Normal / a,x, / b,,x / c,,", "Edema 10., No Finding 01."),
    "plus and minus": ("file,Edema,Mass / a,+,1 / b,-,- / c,+,0", "Edema 101, Mass 1.0"),
    "a sheet begun": ("file,Edema,Mass / a,1,0 / b,,1 / c,,", "Edema 1.., Mass 01."),
    "totals": ("file,Edema / a,1 / b,1 / Grand Total,2 / Mean:,1", "Edema 11"),
    "a total in any language": ("file,Edema,Mass / a,1,0 / b,1,1 / Razem,2,1", "Edema 11, Mass 01"),
    "a total without a caption": ("file,Edema / a,1 / b,1 / ,2", "Edema 11"),
    "notes below": ("file,Edema / a,1 / b,0 / c, / Read by the night shift /  /  / ,1", "Edema 10."),
    "total in another column": ("name,file,Edema / Doe,a,1 / Roe,b,0 / Total,,1", "Edema 10"),
    "redcap": (
        "record_id,accession,cxr___mass,cxr___edema,cxr_complete / "
        "1,A,1,0,2 / 2,B,0,0,1 / 3,C,0,0,0 / 4,,0,0,0",
        "Edema 00., Mass 10.",
    ),
    "redcap with labels": (
        "Record ID,Accession,Complete?,Findings (choice=Mass),Findings (choice=Edema),Complete? / "
        "1,A,Incomplete,Checked,Unchecked,Complete / 2,B,Complete,Unchecked,Unchecked,Incomplete",
        "Edema 0., Mass 1.",
    ),
    "redcap repeating": (
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,accession,reader,mass,read_complete / "
        "1,,,A,,, / 1,read,1,,X,1,2 / 1,read,2,,Y,1,2 / 1,read,3,,Z,0,2 / 2,,,B,,,",
        "Mass 1.",
    ),
}


@pytest.mark.parametrize(("table", "expected"), ONE_READING.values(), ids=ONE_READING)
def test_one_reading(read, table, expected):
    assert said(read(lines(table))) == expected


ADJUDICATED = (
    "Image Index,Finding Labels,Follow-up #,Pneumothorax / a,No Finding,0,YES / b,Mass|Pneumothorax,1,NO"
)
TWO_READINGS = {
    "fact beside a label": (
        "file,Edema,portable / a,1,0 / b,0,1",
        {"columns": {"portable": "ignore"}},
        "Edema 10",
    ),
    "own label beside a label": (
        "file,Edema,Kerley / a,1,0 / b,0,1",
        {"columns": {"kerley": "label"}},
        "Edema 10, Kerley 01",
    ),
    "two unknown columns": ("file,A,B / a,1,0 / b,0,1", {"columns": {"*": "ignore", "B": "label"}}, "B 01"),
    "fact beside a list": (
        "file,finding,icu / a,Mass,Y / b,Edema,N",
        {"columns": {"labels.csv:icu": "ignore"}},
        "Edema 01, Mass 10",
    ),
    "a model's output": ("file,Edema,Edema_AI / a,1,0 / b,0,0", {"columns": {"*_AI": "ignore"}}, "Edema 10"),
    "a merge's leftovers": (
        "file,Edema_x,Edema_y / a,1,0 / b,0,0",
        {"columns": {"Edema_x": "label", "Edema_y": "ignore"}},
        "Edema_x 10",
    ),
    "column without a name": (
        "file,Edema, / a,1,0 / b,0,1",
        {"columns": {"Unnamed: 2": "ignore"}},
        "Edema 10",
    ),
    "added columns alone": (ADJUDICATED, {"columns": {"Finding Labels": "ignore"}}, "Pneumothorax 10"),
    "added columns on top": (
        ADJUDICATED,
        {"columns": {"Finding Labels": "findings"}},
        "Mass 01, No Finding 00, Pneumothorax 10",
    ),
    "two lists": (
        "file,label,revised / a,Mass,Edema / b,Edema,Edema",
        {"columns": {"revised": "findings"}},
        "Edema 11",
    ),
    "key of another name": ("Exam,Edema / 7,1 / 8,0", {"columns": {"exam": "accession_number"}}, "Edema 10"),
    "class codes": (
        "file,kind / a,2 / b,3",
        {"columns": {"kind": "findings"}, "rename": {2: "Mass", 3: "Edema"}},
        "Edema 01, Mass 10",
    ),
    "a second read": (
        "file,Edema,reviewed / a,1,no / b,0,yes",
        {"columns": {"reviewed": "ignore"}},
        "Edema 10",
    ),
    "reader or outcome": (
        "file,Mass,Mass r1,Mass r2 / a,1,0,1",
        {"columns": {"Mass r*": "ignore"}},
        "Mass 1",
    ),
    "own finding": ("file,labels / a,Mass / b,Kerley", {"findings": ["kerley"]}, "kerley 01, Mass 10"),
    "a slip": ("file,labels / a,Edema / b,Edmea", {"rename": {"Edmea": "Edema"}}, "Edema 11"),
    "a remark": ("file,labels / a,Edema / b,see PACS", {"values": {"see pacs": None}}, "Edema 1."),
    "a word for nothing": (
        "file,labels / a,Edema / b,Mass / c,none",
        {"values": {"none": 0}},
        "Edema 100, Mass 010",
    ),
    "a template's zeros": (
        "file,Edema,reader / a,1,AB / b,0,AB / c,0,",
        {"columns": {"reader": "status"}},
        "Edema 10.",
    ),
    "a side": ("file,labels / a,Edema / b,left edema", {"rename": {"left edema": "Edema"}}, "Edema 11"),
    "two spellings": (
        "file,labels / a,Nodule / b,lung nodules",
        {"rename": {"lung nodules": "Nodule"}},
        "Nodule 11",
    ),
    "grades": ("file,Edema / a,mild / b,none", {"values": {"mild": 1, "none": 0}}, "Edema 10"),
    "one and two": ("file,Edema / a,1 / b,2", {"values": {2: 0}}, "Edema 10"),
    "one and minus one": ("file,Edema / a,1 / b,-1", {"values": {-1: 0}}, "Edema 10"),
    "tick and cross": ("file,Edema / a,✓ / b,x", {"values": {"x": 0}}, "Edema 10"),
    "all rows read": ("file,Edema,Mass / a,x, / b,,x / c,,", {"blank": "negative"}, "Edema 100, Mass 010"),
    "some rows read": (
        "file,Edema,Mass / a,1, / b,,1 / c,,",
        {"blank": "negative_if_read"},
        "Edema 10., Mass 01.",
    ),
    "yes or nothing": (
        "file,Edema,Mass / a,1,1" + "".join(f" / {n},0," for n in range(6)),
        {"blank": "unknown"},
        "Edema 1000000, Mass 1......",
    ),
    "redcap without status": (
        "accession,cxr___mass,cxr___edema / A,1,0 / B,0,0",
        {"blank": "unknown"},
        "Edema 0., Mass 1.",
    ),
    "redcap's other boxes": (
        "accession,cxr___mass,history___copd / A,1,1",
        {"columns": {"history___*": "ignore"}},
        "Mass 1",
    ),
    "read again": ("file,Edema / a,1 / a,0", {"disagreement": "last"}, "Edema 0"),
    "normal and not": (
        "file,finding / a,Normal / a,Mass",
        {"disagreement": "unknown"},
        "Mass ., No Finding .",
    ),
    "two whole lists": ("file,finding / a,Edema|Mass / a,Mass", {"disagreement": "any"}, "Edema 1, Mass 1"),
}


@pytest.mark.parametrize(("table", "setting", "expected"), TWO_READINGS.values(), ids=TWO_READINGS)
def test_two_readings(read, table, setting, expected):
    with pytest.raises(SiaugError, match=rf"(?s)labels(\.|:\n.*){next(iter(setting))}"):
        read(lines(table))
    assert said(read(lines(table), **setting)) == expected


def test_the_setting_in_a_question_can_be_pasted(read):
    table = lines('file,Edema,"seen: by #2, twice" / a,1,0 / b,0,1')
    with pytest.raises(SiaugError) as stop:
        read(table)
    pasted = YAML(typ="safe").load(re.search(r"(?s)\nlabels:.*", str(stop.value))[0])
    assert said(read(table, **pasted["labels"])) == "Edema 10"


def test_learn_says_which_columns_matter(read):
    table = read(lines("file,Kerley,portable / a,1,0 / b,0,1"), learn=["Kerley"])
    assert said(table) == "Kerley 10"
    assert "portable" in table.notes[0]
    with pytest.raises(SiaugError, match="Kerley_corrected"):
        read(lines("file,Kerley,Kerley_corrected / a,1,0 / b,0,1"), learn=["Kerley"])


def test_a_question_mark_is_uncertain(read):
    assert (
        said(read(lines("file,labels / a,?Mass / b,Mass / c,Edema"), uncertain="ignore"))
        == "Edema 001, Mass .10"
    )


@pytest.mark.parametrize(
    "cell", ["-Mass", "Mass (-)", "Edema Mass", "Edema/Mass", "Mass: 0", "None", "{'Mass': 0}"]
)
def test_a_name_with_more_to_it_is_no_finding(read, cell):
    with pytest.raises(SiaugError, match=r"row 5.*not a finding"):
        read(lines(f"file,labels / a,Mass / b,Edema / c,Hernia / d,{cell}"))


@pytest.mark.parametrize("column", ["findings", "impression", "Befund"])
def test_report_text_is_named_as_such_and_not_shown(read, column):
    with pytest.raises(SiaugError, match=r"report text.*--from-reports") as stop:
        read(lines(f'file,{column} / a,"No mass, edema, effusion" / b,Heart size is normal'))
    assert "Heart" not in str(stop.value)


def test_sentences_in_a_list_are_report_text(read):
    with pytest.raises(SiaugError, match="report text"):
        read(lines("file,labels / a,['No mass is seen'] / b,['The lungs are clear']"))


@pytest.mark.parametrize("blank", [None, "negative"])
def test_a_blank_in_a_suggested_sheet_is_never_negative(read, blank):
    table = read(lines(f"accession,Edema,No Finding,{SHEET_COMMENT} / A,1,, / B,,1,x / C,,,"), blank=blank)
    assert said(table) == "Edema 1.., No Finding .1."


def test_each_row_has_its_most_exact_id(read):
    rows = read(lines("""accession,file,mrn,Edema / A,a.png,="007",1 / '008,,12.0,0""")).rows
    assert rows[["key", "keyed_by", "patient"]].to_numpy().tolist() == [
        ["a.png", "file", "007"],
        ["008", "accession_number", "12"],
    ]
