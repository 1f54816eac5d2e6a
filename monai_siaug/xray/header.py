"""The few facts that we keep about an image. Names and birth dates are not among them."""

import re
from dataclasses import dataclass
from datetime import date

from pydicom import Dataset

from monai_siaug.xray import tags

_UNITS_PER_YEAR = {"": 1, "Y": 1, "M": 12, "W": 365.25 / 7, "D": 365.25}
_OLDEST = 125
_SEXES = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F"}
_CODED_VIEWS = {"POSTEROANTERIOR": "PA", "ANTEROPOSTERIOR": "AP"}
# The whole description must say so: "Chest PA and lateral" is also given to the frontal film.
_LATERAL_SERIES = re.compile(r"(W )?((CHEST|THORAX) )?((LEFT|RIGHT|LT|RT) )?LAT(ERAL)?( CHEST| THORAX)?")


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


def header_of(dataset: Dataset) -> Header:
    return Header(
        sop_instance_uid=tags.text(dataset, "SOPInstanceUID"),
        series_instance_uid=tags.text(dataset, "SeriesInstanceUID"),
        study_instance_uid=tags.text(dataset, "StudyInstanceUID"),
        accession_number=tags.text(dataset, "AccessionNumber"),
        patient_id=tags.text(dataset, "PatientID"),
        sex=_SEXES.get(tags.code(dataset, "PatientSex"), ""),
        view=tags.code(dataset, "ViewPosition") or _implied_view(dataset),
        manufacturer=tags.text(dataset, "Manufacturer"),
        modality=tags.code(dataset, "Modality"),
        body_part=tags.code(dataset, "BodyPartExamined") or _meaning(dataset, "AnatomicRegionSequence"),
        age=_age(dataset),
    )


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.upper())


def _meaning(dataset: Dataset, keyword: str) -> str:
    return next((tags.code(item, "CodeMeaning") for item in tags.items(dataset, keyword)), "")


def _implied_view(dataset: Dataset) -> str:
    if coded := _meaning(dataset, "ViewCodeSequence"):
        return _CODED_VIEWS.get("".join(words(coded)), coded)
    description = " ".join(words(tags.text(dataset, "SeriesDescription")))
    return "LATERAL" if _LATERAL_SERIES.fullmatch(description) else ""


def _age(dataset: Dataset) -> float | None:
    stated = re.fullmatch(r"(\d{1,3}) ?([YMWD]?)", tags.code(dataset, "PatientAge"))
    # Anonymisers write 000Y, which a newborn's age in days or weeks is not.
    if stated and (int(stated[1]) or stated[2] in ("M", "W", "D")):
        years = int(stated[1]) / _UNITS_PER_YEAR[stated[2]]
    else:
        years = _age_from_dates(dataset)
    return years if 0 <= years <= _OLDEST else None


def _age_from_dates(dataset: Dataset) -> float:
    """Whole years, since an exact age and the study date would give the birth date back. -1 if unknown."""
    try:
        born = date.fromisoformat(tags.text(dataset, "PatientBirthDate"))
        seen = date.fromisoformat(tags.text(dataset, "StudyDate"))
    except ValueError:
        return -1
    if born in (seen, date(1900, 1, 1)):  # the usual placeholders
        return -1
    return float(seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day)))
