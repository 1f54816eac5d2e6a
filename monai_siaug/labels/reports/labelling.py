"""The text columns of a table in, a label for each finding out."""

import csv
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from monai_siaug.errors import SiaugError
from monai_siaug.labels.reports.phrases import words_of
from monai_siaug.labels.reports.reading import Reader, Reading
from monai_siaug.labels.reports.vocabulary import Vocabulary
from monai_siaug.labels.spelling import NO_FINDING
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.spreadsheet import as_text

MAX_FOREIGN_SHARE = 0.2
_SAMPLE = 200  # cells of a column that is not read
_EXCERPT = 1000  # characters of a sentence in the review sheet
_UNLABELLED = {
    "silent": "empty, or without a word on the picture",
    "foreign": "in a language that the vocabulary does not know",
}


@dataclass
class ReportLabels:
    labels: pd.DataFrame  # 1, 0, -1 for uncertain, NaN for unknown
    notes: list[str]
    readings: list[Reading]  # these hold report text


def text_columns(names: Iterable[str], vocabulary: Vocabulary) -> list[str]:
    """The columns whose names say that they describe the picture, unlike an indication or a history."""
    known = set().union(*(language.columns for language in vocabulary))
    return [name for name in names if _letters(name) in known]


def columns_in_doubt(unread: pd.DataFrame, vocabulary: Vocabulary) -> list[str]:
    """Columns of sentences about findings, whose names do not tell whether they describe the picture."""
    passed_over = set(
        "".join(words)
        for language in vocabulary
        for words, kind in language.headings.items()
        if kind in ("history", "other")
    )
    read = Reader(vocabulary)

    def names_a_finding(cells: pd.Series) -> bool:
        sample = cells.dropna().drop_duplicates().head(_SAMPLE)
        readings = (read([("", cell)]) for cell in sample if cell.endswith("."))  # not codes or lists
        return any(set(each.calls) - each.language.devices - {NO_FINDING} for each in readings)

    return [
        name
        for name in unread
        if _letters(name).removeprefix("section") not in passed_over and names_a_finding(unread[name])
    ]


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, words_of(name)))


def label_reports(texts: pd.DataFrame, vocabulary: Vocabulary) -> ReportLabels:
    """A row is one report, whole or a section to a column."""
    headings = {words: kind for language in vocabulary for words, kind in language.headings.items()}
    # Only an addendum is read differently; the headings inside a cell decide the rest.
    sections = ["addendum" * (headings.get(tuple(words_of(name))) == "addendum") for name in texts.columns]
    names = sorted({name for each in vocabulary for name in each.findings} | {NO_FINDING}, key=str.casefold)
    column = {name: position for position, name in enumerate(names)}
    # A language that has no words for a finding cannot have denied it.
    unmentioned = {each: np.where(np.isin(names, each.findings), 0, np.nan) for each in vocabulary}
    labels = np.full((len(texts), len(names)), np.nan, np.float32)
    read, readings = Reader(vocabulary), []
    rows = texts.fillna("").itertuples(index=False, name=None)
    progress = tqdm(rows, "Reading reports", len(texts), leave=False, unit=" reports", delay=2, disable=None)
    for row, cells in zip(labels, progress, strict=True):
        readings.append(reading := read(zip(sections, cells, strict=True)))
        if reading.outcome == "read":
            row[:] = unmentioned[reading.language]
            for name, (call, _) in reading.calls.items():
                row[column[name]] = call
    return ReportLabels(pd.DataFrame(labels, texts.index, names), _notes(readings, texts.index), readings)


def _notes(readings: list[Reading], rows: pd.Index) -> list[str]:
    counts = Counter(reading.outcome for reading in readings)
    first = {reading.outcome: row for reading, row in zip(readings[::-1], rows[::-1], strict=True)}
    # By words, so that a few short notes with unknown words do not stop a small table.
    foreign = sum(reading.words for reading in readings if reading.outcome == "foreign")
    if foreign > MAX_FOREIGN_SHARE * sum(reading.words for reading in readings):
        raise SiaugError(
            f"{counts['foreign']:,} of {len(readings):,} reports are not in English, or in another language "
            f"that the vocabulary knows (the first is in row {first['foreign']}). To read them, name a file "
            "of that language's words in labels.vocabulary or --vocabulary; docs/report-labels.md shows one."
        )
    return [
        f"Reports left unlabelled as {why}: {counts[outcome]:,} (the first is in row {first[outcome]})."
        for outcome, why in _UNLABELLED.items()
        if counts[outcome]
    ]


def write_review(path: Path, found: ReportLabels, keys: pd.Series) -> None:
    """A row for each finding that a report mentions, with the sentence that decided its label."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8-sig") as file:
        sheet = csv.writer(file)
        sheet.writerow([as_text(str(keys.name or "key")), "row", "finding", "label", "sentence"])
        for row, key, reading in zip(
            found.labels.index, keys.loc[found.labels.index], found.readings, strict=True
        ):
            if reading.outcome != "read":
                sheet.writerow([as_text(key), row, "", "", f"(unlabelled: {_UNLABELLED[reading.outcome]})"])
            for name, (call, sentence) in sorted(reading.calls.items()):
                sheet.writerow([as_text(key), row, as_text(name), call, as_text(sentence[:_EXCERPT])])
