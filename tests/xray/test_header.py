from dataclasses import replace

import numpy as np
import pytest
from pydicom import uid

from monai_siaug.errors import SiaugError
from monai_siaug.xray import PIXEL_PIPELINE, Header, read_header, read_picture, read_xray
from tests.xray.files import PICTURE, compressed, error, image, save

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
    ("tags", "day"),
    [
        ({"StudyDate": "1999.12.31"}, "1999-12-31"),
        ({"StudyDate": "", "SeriesDate": "20200229"}, "2020-02-29"),
        ({"StudyDate": "19000101"}, ""),
        ({"StudyDate": "20201340"}, ""),
    ],
)
def test_study_date(tags, day, tmp_path):
    assert header(tmp_path, **tags).study_date == day


@pytest.mark.parametrize(
    ("directions", "stored"),
    [
        ("L F", PICTURE),
        ("R F", np.fliplr(PICTURE)),
        ("L H", np.flipud(PICTURE)),
        ("RP HA", np.rot90(PICTURE, 2)),
        ("F R", np.rot90(PICTURE)),  # a quarter turn to the left puts the feet on the right
        ("H L", np.rot90(PICTURE, -1)),
        ("F L", PICTURE.T),
        ("H R", np.rot90(PICTURE, 2).T),
        ("L L", PICTURE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_patient_orientation_turns_a_film_upright_except_for_old_models(directions, stored, tmp_path):
    path = save(image(stored, PatientOrientation=directions.split()), tmp_path)
    assert error(path) < 0.01
    picture, found = read_picture(path, 16, pipeline=1)
    assert found.upright == (stored is PICTURE)
    assert np.array_equal(picture, read_picture(save(image(stored), tmp_path), 16)[0])


def test_a_newer_pixel_pipeline_is_refused(tmp_path):
    with pytest.raises(SiaugError, match="Upgrade"):
        read_picture(save(image(), tmp_path), 16, PIXEL_PIPELINE + 1)
