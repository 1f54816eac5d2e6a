"""What a single cell means."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.params.labels import Labels

UNCERTAIN = -1.0
TICKS = {"x", "✓", "✔", "✔️", "☑", "☒", "✅", "checked"}


def _phrases(text: str) -> list[str]:
    return [phrase.replace("_", " ") for phrase in text.split()]


# What people and programs write for "no answer", and for an image that could not be judged.
NO_ANSWER = {
    "",
    *_phrases("""
        - -- --- \u2013 \u2014 . na n/a n.a. #n/a <na> nan nat null \\n #ref! #value! #name? #div/0! #null!
        #nv unknown unk missing not_available not_applicable not_assessed not_done not_read not_reviewed
        unread unlabelled unlabeled pending tbd todo to_do skip skipped exclude excluded unreadable unusable
        nondiagnostic non-diagnostic poor_quality bad_quality
    """),
}
_MARKS = {
    1.0: [*TICKS, *_phrases("1 +1 yes y true t positive pos present + ja j oui sí si sim wahr vrai")],
    0.0: _phrases("0 no n false f negative neg absent unchecked ☐ ✗ ✘ ❌ nein non não nee falsch faux"),
    UNCERTAIN: _phrases("-1 \u22121 uncertain unsure equivocal indeterminate u ?"),
    np.nan: list(NO_ANSWER),
}
MARKS = {word: value for value, words in _MARKS.items() for word in words}
_PARTS = {
    "train": "train training",
    "validation": "validation validate valid val dev",
    "test": "test testing",
}
PARTS = {word: part for part, words in _PARTS.items() for word in words.split()}
# REDCap's codes for a form are 0 (Incomplete), 1 (Unverified) and 2 (Complete).
_READ = _phrases(
    "2 complete completed unverified verified done read reviewed final signed labelled labeled annotated"
)
_UNREAD = _phrases("incomplete new open assigned not_started in_progress draft cancelled canceled rejected")


class BadCell(SiaugError):
    """Its message starts at the row or column; the reader puts the file's name in front."""


def each(cells: pd.Series, parse: Callable[[str], Any], expected: str = "") -> pd.Series:
    """Parse each distinct cell once. None means that the cell is not what is `expected`."""
    parsed = {cell: parse(cell) for cell in cells.unique().tolist()}
    if bad := [cell for cell, value in parsed.items() if value is None]:
        row = cells.index[cells == bad[0]][0]
        raise BadCell(f"row {row}, column '{cells.name}': {bad[0][:60]!r} is not {expected}.")
    return cells.map(parsed)


def word(cell: str) -> str:
    """A cell without its letter case, spacing or number format."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    if re.fullmatch(r"-?\d([.,]\d+)?e[-+]\d\d", text):
        text = f"{float(text.replace(',', '.')):.15g}"
    return re.sub(r"(?<=\d)[.,]0+$", "", text)


def meanings(settings: Labels) -> dict[str, float]:
    """What each `word` in a label's column stands for: 1, 0, UNCERTAIN, or NaN for unknown."""
    return MARKS | {word(cell): np.nan if value is None else value for cell, value in settings.values.items()}


def was_read(cell: str) -> bool | None:
    said = word(cell).replace("_", " ")
    if said in _READ or MARKS.get(said) == 1:
        return True
    return False if said in _UNREAD or said in MARKS else None


def part(cell: str) -> str | None:
    return "" if word(cell) in NO_ANSWER else PARTS.get(word(cell))


def sex(cell: str) -> str:
    return {"m": "M", "male": "M", "f": "F", "female": "F"}.get(cell.casefold(), "")


def whole_ids(cells: pd.Series) -> pd.Series:
    """Ids without what a spreadsheet or pandas has added to them. Those that it has rounded are refused."""
    cells = cells.str.replace(r"""^="(.*)"$|^'(.*)$""", r"\1\2", regex=True)
    cells = cells.str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
    rounded = cells[cells.str.fullmatch(r"\d([.,]\d+)?[eE]\+\d+")]
    long = cells[cells.str.fullmatch(r"[1-9]\d{15,}")]
    # Four ids all end in 0 by chance once in 10,000 tables.
    if rounded.empty and long.nunique() >= 4 and long.str.fullmatch(r"\d{15}0+").all():
        rounded = long
    advice = "Export the table again with that column formatted as text"
    each(
        rounded,
        lambda cell: None,
        f"a whole id: a spreadsheet has rounded it to 15 digits or fewer. {advice}",
    )
    return cells.mask(cells.str.lower().isin(NO_ANSWER), "")
