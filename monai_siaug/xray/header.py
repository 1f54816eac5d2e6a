"""The few facts that we keep about an image. Names and birth dates are not among them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from pydicom import Dataset

from monai_siaug.xray import tags
from monai_siaug.xray.age import age_on, parse_age
from monai_siaug.xray.orientation import UPRIGHT, orientation_of
from monai_siaug.xray.purpose import other_purpose
from monai_siaug.xray.views import body_part_of, view_of

# Anonymisers write dates beyond these, such as 19000101, 19010101 and 99991231.
_FIRST_TRUE_DATE, _END_OF_TRUE_DATES = date(1901, 1, 2), date(3000, 1, 1)
_SEXES = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F"}


@dataclass(frozen=True)
class Header:
    sop_instance_uid: str = ""
    series_instance_uid: str = ""
    study_instance_uid: str = ""
    accession_number: str = ""
    patient_id: str = ""
    sex: str = ""
    view: str = ""
    manufacturer: str = ""
    modality: str = ""
    body_part: str = ""
    age: float | None = None  # years
    study_date: str = ""  # 2024-01-31
    model_name: str = ""
    sop_class_uid: str = ""
    station_name: str = ""
    other_purpose: str = ""  # what it is, if not a film for reading: "a screen capture"
    upright: bool = True  # False if Patient Orientation says that the pixels are stored turned or mirrored

    @property
    def scanner(self) -> str:
        return " ".join(filter(None, (self.manufacturer, self.model_name, self.station_name)))


def header_of(dataset: Dataset) -> Header:
    seen = _date(dataset, "StudyDate", "SeriesDate", "AcquisitionDate")
    return Header(
        sop_instance_uid=tags.text(dataset, "SOPInstanceUID"),
        series_instance_uid=tags.text(dataset, "SeriesInstanceUID"),
        study_instance_uid=tags.text(dataset, "StudyInstanceUID"),
        accession_number=tags.text(dataset, "AccessionNumber"),
        patient_id=tags.text(dataset, "PatientID"),
        sex=_SEXES.get(tags.code(dataset, "PatientSex"), ""),
        view=view_of(dataset),
        manufacturer=tags.text(dataset, "Manufacturer"),
        modality=tags.code(dataset, "Modality"),
        body_part=body_part_of(dataset),
        age=_age(dataset, seen),
        study_date=seen.isoformat() if seen else "",
        sop_class_uid=tags.text(dataset, "SOPClassUID"),
        model_name=tags.text(dataset, "ManufacturerModelName"),
        station_name=tags.text(dataset, "StationName"),
        other_purpose=other_purpose(dataset),
        upright=orientation_of(dataset) == UPRIGHT,
    )


def _date(dataset: Dataset, *keywords: str) -> date | None:
    for keyword in keywords:
        with suppress(ValueError):
            # Before DICOM 3.0, dates were written 1999.12.31.
            day = date.fromisoformat(re.sub(r"[-./]", "", tags.text(dataset, keyword))[:8])
            if _FIRST_TRUE_DATE <= day < _END_OF_TRUE_DATES:
                return day
    return None


def _age(dataset: Dataset, seen: date | None) -> float | None:
    stated, born = parse_age(tags.text(dataset, "PatientAge")), _date(dataset, "PatientBirthDate")
    return age_on(seen, born) if stated is None and seen and born else stated
