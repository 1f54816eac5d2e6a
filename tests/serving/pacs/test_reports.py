import sys

import highdicom
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread
from pydicom.sr.codedict import codes

from monai_siaug.labels.spelling import _STANDARD
from siaug_serving.pacs.codes import CODES
from tests.export.tiny_model import write_tiny_model
from tests.serving.pacs.studies import assert_valid, study_uid, write_film
from tests.serving.ward import LABELS, read_rows

PATIENT_AND_STUDY = ["SpecificCharacterSet", "PatientName", "PatientID", "PatientBirthDate", "PatientSex"]
PATIENT_AND_STUDY += ["StudyInstanceUID", "AccessionNumber", "StudyDate", "StudyTime", "IssuerOfPatientID"]


def report_file(ward, study):
    return ward.root / f"sr/{study_uid(study)}.dcm"


def findings(report):
    """As highdicom's parser of TID 1500 reads them."""
    return {
        group.tracking_identifier: (
            group.finding_type,
            group.get_measurements()[0].value,
            group.get_qualitative_evaluations()[0].value.meaning,
        )
        for group in report.content.get_image_measurement_groups()
    }


def test_a_report_states_its_studys_row_under_the_sources_patient(ward):
    labels = [*LABELS, "Odd thing"]
    write_tiny_model(ward.model, labels, thresholds=dict(zip(labels, [0, 1, None], strict=True)))
    sources = [dcmread(write_film(ward.inbox, 1, seed, IssuerOfPatientID="Here")) for seed in range(2)]
    write_film(ward.inbox, 1, 2, ViewPosition="LL"), write_film(ward.inbox, 2, BodyPartExamined="HAND")
    assert ward.score("--sr", "sr", "--studies", ward.studies) == 0
    assert list((ward.root / "sr").iterdir()) == [report_file(ward, 1)]
    report, row = highdicom.sr.srread(report_file(ward, 1)), read_rows(ward.studies)[0]
    assert all(report[name] == sources[0][name] for name in PATIENT_AND_STUDY)
    assert {found[2] for found in report.get_evidence()} == {source.SOPInstanceUID for source in sources}
    found = findings(report)
    assert [found[label][1] for label in labels] == pytest.approx(
        [float(row[name]) for name in labels], abs=1e-6
    )
    assert [found[label][2] for label in labels] == ["Present", "Absent", "Undetermined"]
    assert found["Pleural Effusion"][0] == codes.SCT.PleuralEffusion
    assert found["Odd thing"][0].scheme_designator.startswith("99")
    assert all(text.encode() in report_file(ward, 1).read_bytes() for text in (row["model"], "RESEARCH ONLY"))
    stored = b"".join(file.read_bytes() for file in ward.root.glob("s*.csv*")) + ward.said.encode()
    assert not any(word in stored for word in (b"ller^J", b"19500101", b"P765431"))
    assert_valid(report_file(ward, 1))


@pytest.mark.parametrize(
    ("source", "name", "label", "written"),
    [
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎", "Mass", ["", "ISO 2022 IR 87"]),
        ("ISO_IR 144", "Иванов^Иван", "Пневмония", "ISO_IR 144"),
        ("ISO_IR 144", "Иванов^Иван", "Erguß\\" + "ä" * 70, "ISO_IR 192"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎", "Erguß", "ISO_IR 192"),
        ("", "Doe^Jane", "0.123456", None),
    ],
)
def test_the_sources_character_set_is_kept_if_it_can_hold_the_labels(ward, source, name, label, written):
    write_tiny_model(ward.model, [label])
    write_film(ward.inbox, 1, SpecificCharacterSet=source, PatientName=name)
    assert ward.score("--sr", "sr") == 0
    report = highdicom.sr.srread(report_file(ward, 1))
    assert (report.get("SpecificCharacterSet"), report.PatientName) == (written, name)
    assert list(findings(report)) == [label]
    assert_valid(report_file(ward, 1))


def test_only_a_late_frontal_image_gives_a_new_report_which_names_the_old_one(ward):
    write_film(ward.inbox, 1)
    ward.score("--sr", "sr")
    first = report_file(ward, 1).read_bytes(), dcmread(report_file(ward, 1))
    write_film(ward.inbox, 1, 1, ViewPosition="LL")
    ward.inbox = ward.inbox.rename(ward.root / "moved")
    ward.score("--sr", "sr")
    assert report_file(ward, 1).read_bytes() == first[0] and "Delivered" not in ward.said
    write_film(ward.inbox, 1, 2)
    ward.score("--sr", "sr")
    second = highdicom.sr.srread(report_file(ward, 1))
    [earlier] = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert earlier.ReferencedSOPInstanceUID == first[1].SOPInstanceUID != second.SOPInstanceUID
    assert second.SeriesInstanceUID == first[1].SeriesInstanceUID and len(second.get_evidence()) == 2
    assert_valid(report_file(ward, 1))


def test_an_unfamiliar_study_gets_its_reason_and_no_finding(ward):
    write_tiny_model(ward.model, LABELS, unfamiliar_limit=0)
    write_film(ward.inbox, 1)
    ward.score("--sr", "sr")
    content = report_file(ward, 1).read_bytes()
    assert b"No result: unlike the training images" in content and b"Mass" not in content
    assert_valid(report_file(ward, 1))


def test_reports_and_heat_maps_can_be_asked_for_later_and_are_never_scored(ward):
    source = dcmread(write_film(ward.inbox, 1))
    ward.score()
    assert ward.score("--sr", "sr", "--heatmaps", "maps", "--captures") == 0
    [file] = set((ward.root / "sr").iterdir()) - {report_file(ward, 1)}
    capture = dcmread(file)
    np.testing.assert_array_equal(capture.pixel_array, Image.open(ward.rows()["1-0.dcm"]["heatmap"]))
    assert (capture.PatientName, capture.StudyInstanceUID) == (source.PatientName, source.StudyInstanceUID)
    assert capture.SourceImageSequence[0].ReferencedSOPInstanceUID == source.SOPInstanceUID
    ward.score(inputs=[ward.root / "sr"])
    assert "0 ok, 0 unfamiliar, 2 skipped, 0 failed" in ward.said
    assert_valid(file)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_uid_that_is_a_path_gets_no_report_and_is_reported_once(ward):
    write_film(ward.inbox, 1, StudyInstanceUID="../up"), write_film(ward.inbox, 2)
    assert ward.score("--sr", "sr") == 5 and "1-0.dcm: it lacks a valid UID" in ward.said
    assert ward.score("--sr", "sr") == 0
    assert {file.name for file in ward.root.rglob("*.dcm")} == {"1-0.dcm", "2-0.dcm", f"{study_uid(2)}.dcm"}


def test_without_the_extra_the_run_says_what_to_install(ward, monkeypatch):
    monkeypatch.setitem(sys.modules, "siaug_serving.pacs.delivery", None)
    assert ward.score("--sr", "sr") == 2 and "monai-siaug[pacs]" in ward.said


def test_every_code_belongs_to_a_standard_label_and_has_snomeds_check_digit():
    def times(a, b):  # in the dihedral group of Verhoeff's scheme
        return (a + b if a < 5 else a - b) % 5 + 5 * ((a < 5) != (b < 5))

    assert set(CODES) <= {label.casefold() for label in _STANDARD}
    for value in (value for value, scheme in CODES.values() if scheme == "SCT"):
        check = 0
        for place, digit in enumerate(map(int, reversed(value))):
            for _ in range(place):
                digit = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4][digit]
            check = times(check, digit)
        assert check == 0, value
