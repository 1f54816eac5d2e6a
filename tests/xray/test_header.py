from dataclasses import replace

import pytest
from pydicom import uid

from monai_siaug.xray import Header, read_header, read_xray
from monai_siaug.xray.selection import skip_reason, view_skip_reason
from tests.xray.files import compressed, image, item, save

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR")


def header(folder, **tags):
    return read_header(save(image(**tags), folder))


def test_fields(tmp_path):
    tags = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientID": "007é",
        "PatientName": "Doe^Jane",
        "PatientSex": "F",
        "StudyInstanceUID": "1.2",
        "SeriesInstanceUID": "1.3",
        "AccessionNumber": "0042",
        "ViewPosition": "PA",
        "Manufacturer": "Acme",
        "Modality": "DX",
        "BodyPartExamined": "CHEST",
        "PatientAge": "061Y",
    }
    expected = Header("1.2.3", "1.3", "1.2", "0042", "007é", "F", "PA", "Acme", "DX", "CHEST", 61)
    tags |= {"StudyDate": "20240131", "ManufacturerModelName": "Ray 5", "StationName": "ROOM2"}
    expected = replace(expected, study_date="2024-01-31", model_name="Ray 5", station_name="ROOM2")
    expected = replace(expected, sop_class_uid=uid.ComputedRadiographyImageStorage)
    assert expected.scanner == "Acme Ray 5 ROOM2"
    assert header(tmp_path, **tags) == expected == read_xray(tmp_path / "image.dcm").header


def test_no_pixels_are_decoded(tmp_path):
    assert read_header(save(compressed(b"junk", uid.JPEG2000, Modality="CT"), tmp_path)).modality == "CT"


@pytest.mark.parametrize(
    ("tags", "age"),
    [
        ({"PatientAge": "018M"}, 1.5),
        ({"PatientAge": "000D"}, 0),
        ({"PatientAge": "58"}, 58),
        ({"PatientAge": "000Y"}, None),
        ({"PatientAge": "412Y"}, None),
        ({"PatientAge": "Y"}, None),
        ({"PatientBirthDate": "19600615", "StudyDate": "20200614"}, 59),
        ({"PatientBirthDate": "19000101", "StudyDate": "20200614"}, None),
    ],
)
def test_age(tags, age, tmp_path):
    assert header(tmp_path, **tags).age == age


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"Modality": "OT", "BodyPartExamined": "", "ViewPosition": ""},
        {"Modality": "dx", "BodyPartExamined": "Thorax", "ViewPosition": "p.a."},
        {"Modality": "XRAY", "BodyPartExamined": "CHSET", "ViewPosition": "AP SUPINE"},
        {"BodyPartExamined": "PORT CHEST"},
        {"BodyPartExamined": "CHEST_ABDOMEN"},
        {"ViewPosition": ["PA", "LL"]},
        {"SeriesDescription": "Chest PA and lateral"},
        {"ViewPosition": "PA", "SeriesDescription": "Lateral"},
        {"ViewCodeSequence": item(CodeMeaning="postero-anterior")},
    ],
    ids=str,
)
def test_kept(tags, tmp_path):
    assert skip_reason(header(tmp_path, **tags)) is None


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"Modality": "CT", "BodyPartExamined": "CHEST"}, "modality CT"),
        ({"BodyPartExamined": "Left hip"}, "body part LEFT HIP"),
        ({"AnatomicRegionSequence": item(CodeMeaning="Thoracic spine")}, "body part"),
        ({"ViewPosition": "LL"}, "frontal"),
        ({"ViewCodeSequence": item(CodeMeaning="left lateral")}, "frontal"),
        ({"SeriesDescription": "Chest Lat."}, "frontal"),
    ],
    ids=str,
)
def test_skipped(tags, reason, tmp_path):
    assert reason in skip_reason(header(tmp_path, **tags))


def test_views_of_label_tables():
    assert not any(map(view_skip_reason, ["AP", "PA", "Frontal", "", "unknown"]))
    assert all(map(view_skip_reason, ["Lateral", "LL", "AP LLD", "AP AXIAL", "RAO", "XTABLE LATERAL"]))
