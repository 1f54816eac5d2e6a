"""A patient's age in years, from a header or a label table."""

import re
from datetime import date

OLDEST = 125
_UNITS_PER_YEAR = {"": 1, "Y": 1, "M": 12, "W": 365.25 / 7, "D": 365.25}


def parse_age(text: str) -> float | None:
    """From a number of years, or DICOM's form such as 058Y or 011M. None if it is no plausible age."""
    stated = re.fullmatch(r"(\d+(?:[.,]\d+)?) ?([YMWD]?)", text.strip().upper())
    if not stated or stated[0] in ("000Y", "000"):  # what anonymisers write; a newborn's is in days
        return None
    years = float(stated[1].replace(",", ".")) / _UNITS_PER_YEAR[stated[2]]
    return years if years <= OLDEST else None


def age_on(seen: date, born: date) -> float | None:
    """Whole years, since an exact age and the study date would give the birth date back."""
    years = seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day))
    return float(years) if born != seen and 0 <= years <= OLDEST else None
