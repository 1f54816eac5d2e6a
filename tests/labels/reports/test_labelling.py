import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.errors import SiaugError
from monai_siaug.labels.reports.labelling import columns_in_doubt, label_reports, text_columns, write_review
from monai_siaug.labels.reports.vocabulary import load_vocabulary
from monai_siaug.labels.spelling import Speller

ENGLISH = load_vocabulary()
USUAL = "The lungs are clear. There is no pleural effusion or pneumothorax. The heart is mildly enlarged."
FOREIGN = [
    "Kein Pneumothorax.",
    "Herz normal groß. Kein Erguss, kein Infiltrat.",
    "Pas de pneumothorax.",
    "Silhouette cardiaque normale. Absence de consolidation.",
    "No hay edema.",
    "No se observa derrame pleural ni neumotórax.",
    "Non versamento pleurico. Ombra cardiaca nei limiti.",
    "Sem sinais de edema pulmonar.",
    "Geen pneumothorax.",
    "Ingen pneumothorax.",
    "Sydän on normaalin kokoinen, keuhkot siistit.",
    "Kalp normal, sağda plevral efüzyon mevcuttur.",
    "Лёгочные поля без очаговых теней.",
    "双肺未见明显异常。",
    "FINDINGS: Kardiomegalie. IMPRESSION: Stauung beidseits.",
    "The lungs are clear and the heart is normal in size. Kein Pneumothorax.",
]


def label(*reports, vocabulary=ENGLISH):
    return label_reports(pd.DataFrame({"report": reports}, dtype=str), vocabulary)


def test_findings_are_in_our_spelling():
    names = label(USUAL).labels.columns
    assert len(names) == 21
    assert all(map(Speller.is_standard, names))


@pytest.mark.parametrize(
    ("report", "no_finding"),
    [
        ("Normal.", 1),
        ("No acute cardiopulmonary process.", 1),
        ("Pacemaker in place. Lungs clear.", 1),
        ("Lungs clear. Signed by Dr Hay, consultant radiologist.", 1),
        ("Lungs clear. Possible small effusion.", 0),
        ("Lungs clear. Free air under the diaphragm.", 0),
        ("NG tube tip in the stomach.", np.nan),
    ],
)
def test_no_finding(report, no_finding):
    np.testing.assert_equal(label(report).labels["No Finding"][0], no_finding)


@pytest.mark.parametrize(
    "report",
    [
        *["", "  \n", None, ".", "-", "N/A", "0", "FINDINGS:\nIMPRESSION:", "Pneumothorax:\nEffusion:"],
        *["Exam cancelled.", "Patient did not attend the lung clinic.", "Report to follow.", "Teaching file"],
        *[
            "Imported for comparison only. No report will be issued.",
            "Please see the CT report of the lungs.",
        ],
        *["Rule out pneumonia.", "INDICATION: Cough. Pneumonia.", "Cough, fever ?pneumonia"],
        *["No significant change.", "Heart and lungs are unchanged.", "Chest, PA and lateral."],
    ],
)
def test_a_report_that_describes_nothing_is_unlabelled(report):
    found = label(USUAL, report)
    assert found.labels.iloc[1].isna().all()
    assert found.labels.iloc[0].notna().all()
    assert "row 1" in found.notes[0]


@pytest.mark.parametrize("report", FOREIGN)
def test_another_language(report):
    with pytest.raises(SiaugError, match=r"not in English.*row 0.*labels\.vocabulary") as error:
        label(report, report)
    assert report not in str(error.value)
    found = label(*[USUAL] * 9, report)
    assert found.labels.iloc[-1].isna().all()
    assert "language" in found.notes[0]


def test_sections_as_columns():
    table = pd.DataFrame(
        {
            "Accession": ["1", "2", "3"],
            "Report ID": ["7", "8", "9"],
            "report_date": "2024-01-01",
            "Indication": ["Pneumonia", "Effusion", "Mass"],
            "FINDINGS": ["No pneumothorax", "Small pneumothorax.", ""],
            "section_impression": ["cardiomegaly", "", ""],
            "Addendum": ["", "There is no pneumothorax.", ""],
        }
    )
    columns = text_columns(table.columns, ENGLISH)
    assert columns == ["FINDINGS", "section_impression", "Addendum"]
    labels = label_reports(table[columns], ENGLISH).labels
    assert [list(row.index[row == 1]) for _, row in labels.iterrows()] == [
        ["Cardiomegaly"],
        ["No Finding"],
        [],
    ]


def test_text_under_an_unclear_name_is_not_dropped_in_silence():
    cells = {
        "Body": "Small effusion.",
        "ReasonForStudy": "Effusion.",
        "Order": "Chest tube check.",
        "Codes": "Edema;Mass",
    }
    assert columns_in_doubt(pd.DataFrame([cells]), ENGLISH) == ["Body"]


def test_review_sheet(tmp_path):
    found = label("INDICATION: Mass.\nFINDINGS: No edema. =HYPERLINK(1) possible effusion; @left", "")
    write_review(path := tmp_path / "review.csv", found, pd.Series(["+1", "2"], name="accession_number"))
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    assert rows[0] == ["accession_number", "row", "finding", "label", "sentence"]
    assert rows[1] == ["'+1", "0", "Edema", "0", "No edema."]
    assert rows[3][2:] == ["Pleural Effusion", "-1", "'=HYPERLINK(1) possible effusion;' @left"]
    assert rows[4][0] == "2"
    assert "unlabelled" in rows[4][4]


SENTENCES = st.lists(
    st.sampled_from(
        [
            "No consolidation, effusion or pneumothorax.",
            "Possible pneumonia at the left base.",
            "The heart is not enlarged.",
            "Moderate cardiomegaly with mild edema.",
            "The nodule has resolved.",
            "Small pleural effusion.",
            "A rib fracture cannot be excluded.",
        ]
    ),
    min_size=1,
    unique=True,
)


@given(
    SENTENCES, st.sampled_from([str.upper, str.lower, str]), st.sampled_from([" ", "\n", "\r\n", "\n- ", ""])
)
def test_order_case_and_layout_do_not_matter(sentences, case, gap):
    labels = label(" ".join(sentences), case(gap.join(sentences[::-1]))).labels
    np.testing.assert_array_equal(labels.iloc[0], labels.iloc[1])


WORDS = (
    "no not effusion heart enlarged , . : - ? / or and with is may resolved excluded tube \n FINDINGS: left"
)


@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=3), max_size=30))
def test_any_text_gives_labels_or_a_refusal(words):
    labels = label(*[USUAL] * 30, " ".join(words)).labels
    assert labels.iloc[-1].dropna().isin([1, 0, -1]).all()


def test_open_i(real_data):
    from benchmarks.report_labels import agreement, open_i

    figures = agreement(*open_i(real_data, "tuning")).loc["All"]
    assert figures["F1"] > 0.92
    assert figures["F1 without uncertain"] > 0.96
    assert figures["uncertain share"] < 0.25
