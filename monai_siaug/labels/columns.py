"""What the columns of a label table are called, and what their cells mean."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError

# Names are in their `plain` form, best first.
KEYS = {
    "file": "file filename filepath path imagepath imagefile imagefilename imagename imageindex image "
    "imageid img dicomid dicomfile dicompath",
    "sop_instance_uid": "sopinstanceuid sopuid",
    "accession_number": "accessionnumber accession accessionno accessionnr",
    "study_instance_uid": "studyinstanceuid studyuid",
}
DETAILS = {
    "patient": "patientid subjectid mrn patientnumber patientno patid pid patient subject",
    "split": "split subset partition set",
    "view": "viewposition view appa projection",
    "sex": "patientsex patientgender sex gender",
    "age": "patientage age",
    "date": "studydate examdate date",
}
FINDINGS = "findinglabels labels label findings finding class classname category diagnosis"
NEVER_LABELS = (
    "id no nr row index unnamed0 fold studyid name patientname birthdate note notes comment comments remarks "
    "report reader radid radiologist site"
)

UNCERTAIN = -1.0
_MARKS = {
    1.0: "1 yes y true t positive pos present x + ✓ ✔ ja oui sí si wahr vrai",
    0.0: "0 no n false f negative neg absent nein non falsch faux",
    UNCERTAIN: "-1 \u22121 uncertain u ?",
    np.nan: "na n/a #n/a nan null unknown",
}
MARKS = {word: value for value, words in _MARKS.items() for word in words.split()} | {"": np.nan}
_PARTS = {
    "train": "train training",
    "validation": "validation validate valid val dev",
    "test": "test testing",
}
PARTS = {word: part for part, words in _PARTS.items() for word in words.split()}


class BadCell(SiaugError):
    """Its message starts at the row; the reader puts the file's name in front."""


def each(cells: pd.Series, parse: Callable[[str], Any], expected: str = "") -> pd.Series:
    """Parse each distinct cell once. None means that the cell is not what is `expected`."""
    parsed = {cell: parse(cell) for cell in cells.unique().tolist()}
    if bad := [cell for cell, value in parsed.items() if value is None]:
        row = cells.index[cells == bad[0]][0]
        raise BadCell(f"row {row}, column '{cells.name}': {bad[0][:60]!r} is not {expected}.")
    return cells.map(parsed)


def mark(cell: str) -> float | None:
    return MARKS.get(re.sub(r"(?<=\d)[.,]0+$", "", cell.casefold()))


def holds_marks(cells: pd.Series) -> bool:
    """Whether a column is a label, perhaps with slips, and not a measurement or free text."""
    counts = cells[cells != ""].value_counts()
    marks = counts.index.map(mark)
    odd = counts[[mark(cell) is None for cell in counts.index]]
    return bool(marks.notna().any()) and (len(odd) <= 3 or odd.sum() < counts.sum() / 2)


def part(cell: str) -> str | None:
    return PARTS.get(cell.casefold()) if cell else ""


def sex(cell: str) -> str:
    return {"m": "M", "male": "M", "f": "F", "female": "F"}.get(cell.casefold(), "")


def age(cell: str) -> float:
    """Years, from a number or from DICOM's form, such as 058Y or 011M."""
    match = re.fullmatch(r"(\d+(?:[.,]\d+)?) ?([YMWD]?)", cell.upper())
    if not match:
        return np.nan
    years = float(match[1].replace(",", ".")) / {"M": 12, "W": 52.18, "D": 365.25}.get(match[2], 1)
    return years if years <= 120 else np.nan


def day(cell: str) -> str | None:
    """Only year-first dates: 01/02/2024 means two different days."""
    match = re.match(r"((?:19|20)\d\d)[-/.]?(0[1-9]|1[0-2])[-/.]?([0-2]\d|3[01])(?!\d)", cell)
    return "-".join(match.groups()) if match else None if cell else ""
