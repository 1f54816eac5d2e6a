"""What label, report and score tables share: finding the header, and saying which image each row is about."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.labels import cells
from monai_siaug.labels.cells import BadCell, each, whole_ids
from monai_siaug.labels.column_names import KEYS, checkbox
from monai_siaug.labels.dates import read_dates
from monai_siaug.labels.footer import footer_rows
from monai_siaug.labels.layouts import PLAIN, TableLayout, recognise
from monai_siaug.labels.roles import Roles, stated_roles
from monai_siaug.labels.sheet import plain, read_sheet
from monai_siaug.params.labels import Labels
from monai_siaug.xray.age import parse_age


class NoHeader(SiaugError):
    pass


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BadCell as error:
        raise SiaugError(f"{path}, {error}") from None


@dataclass
class KeyedSheet:
    cells: pd.DataFrame
    roles: Roles
    layout: TableLayout
    notes: list[str] = field(default_factory=list)

    def keys(self, content: list[str]) -> pd.DataFrame:
        """`key` and `keyed_by`: each row's most exact id. Rows without one, such as notes, are dropped."""
        keys = pd.DataFrame({"key": "", "keyed_by": ""}, self.cells.index, dtype=str)
        for kind in KEYS:
            if (waiting := keys.key == "").any():
                keys.loc[waiting, "key"] = whole_ids(self.roles.best(self.cells, kind)[waiting])
                keys.loc[waiting, "keyed_by"] = kind
        nameless = self.cells.loc[keys.key == "", [name for name in content if not checkbox(name)]]
        ticked = self.cells.loc[nameless.index, [name for name in content if checkbox(name)]].map(
            cells.was_read
        )
        said = ~nameless.map(cells.word).isin(cells.NO_ANSWER).all(axis=1) | ticked.any(axis=1)
        if said.any():
            raise BadCell(
                f"row {said.idxmax()}: it has labels, but '{self.roles.of(*KEYS)[0]}' is empty. If it is a "
                "total or a stray cell, delete it."
            )
        self.cells = self.cells[keys.key != ""]
        if self.cells.empty:
            raise BadCell("below the header: no row names an image.")
        return keys[keys.key != ""]

    def details(self, keys: pd.DataFrame, settings: Labels, dated: bool) -> pd.DataFrame:
        """Only a run that needs the dates stops for them."""
        column = {
            role: self.roles.best(self.cells, role) for role in ("patient", "split", "view", "sex", "age")
        }
        try:
            days = read_dates(self.roles.best(self.cells, "date"), settings.dates)
        except BadCell as error:
            if dated:
                raise
            days = pd.Series("", keys.index, dtype=str)
            self.notes.append(f"The dates are not used: {error}")
        parts = "train, validation or test. If that column is not the split, give its role in labels.columns"
        return keys.assign(
            row=keys.index,
            patient=whole_ids(column["patient"]),
            split=each(column["split"], cells.part, parts),
            # A study's row does not say which of its images is the lateral.
            view=column["view"].str.upper().where(keys.keyed_by.isin(["file", "sop_instance_uid"]), ""),
            sex=each(column["sex"], cells.sex),
            age=each(
                column["age"],
                lambda cell: np.nan if (years := parse_age(cells.word(cell).upper())) is None else years,
            ),
            date=days,
            reader=self.roles.best(self.cells, "reader"),
        )


def open_sheet(path: Path, settings: Labels) -> KeyedSheet:
    if not path.is_file():
        raise SiaugError(f"There is no label table {path}.")
    stated = stated_roles(settings, path.name)
    own_keys = {name for name, role in stated.items() if role in KEYS}
    sheet = read_sheet(path, lambda names: bool(names & own_keys or recognise(names)), settings.sheet)
    if sheet is None:
        raise NoHeader(
            f"{path} has no header that we know. It needs a column called file, SOPInstanceUID, "
            "AccessionNumber or StudyInstanceUID. If yours has another name, give its role in "
            "labels.columns, such as {Exam: accession_number}, or with --column Exam=accession_number."
        )
    with naming(path):
        if sheet.empty:
            raise BadCell("below the header: there are no rows.")
        layout = recognise(set(map(plain, sheet.columns))) or PLAIN
        if layout.blank == "negative" and path.name not in layout.tables.split():
            layout = replace(layout, blank="negative_if_read" if _by_a_labeller(sheet) else None)
        roles = Roles(sheet, stated, layout.roles)
        sheet = layout.prepare(sheet, roles.of(*KEYS, "patient", "split", "date", "sex", "age"))
    footer = footer_rows(sheet, roles.of(*KEYS))
    notes = [f"Row {number} is a total or a note, and is not read." for number in footer[:3]]
    return KeyedSheet(sheet.drop(index=footer), roles, layout, notes)


def _by_a_labeller(sheet: pd.DataFrame) -> bool:
    """A labeller leaves blank what a report does not mention. A person with the same columns may not."""
    return bool(sheet.isin(["1.0", "0.0", "-1.0", "-1"]).any(axis=None))
