"""The one reader of label tables: any layout in, one row per image (or study) out."""

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.labels import columns
from monai_siaug.labels.columns import BadCell, each
from monai_siaug.labels.layouts import TableLayout, recognise
from monai_siaug.labels.matching import standard_name
from monai_siaug.labels.names import LABEL, label_columns
from monai_siaug.labels.sheet import plain, read_sheet
from monai_siaug.labels.spelling import Speller
from monai_siaug.params.labels import Labels

DETAILS = ["patient", "split", "view", "sex", "age", "date"]
MAX_LABELS = 200


@dataclass
class LabelTable:
    rows: pd.DataFrame  # key, row, DETAILS, then "label:<name>": 1, 0, or NaN for unknown
    keyed_by: str  # "folder" or one of columns.KEYS
    layout: str
    has_patients: bool = True
    notes: list[str] = field(default_factory=list)
    source: str = "the label table"
    covers_more: bool = False


def tidy(rows: pd.DataFrame, keyed_by: str = "file") -> pd.DataFrame:
    """Give rows the columns of a LabelTable, in order."""
    labels = sorted(label_columns(rows), key=str.casefold)
    rows = rows.reindex(columns=["key", "keyed_by", "row", *DETAILS, *labels]).reset_index(drop=True)
    rows["keyed_by"] = rows.keyed_by.astype(object).fillna(keyed_by)
    text = ["key", "keyed_by", "patient", "split", "view", "sex", "date"]
    rows[text] = rows[text].astype(object).fillna("").astype(str)
    return rows.fillna({"row": 0}).astype({"row": "int64"} | dict.fromkeys(["age", *labels], "float32"))


def open_table(path: Path) -> tuple[pd.DataFrame, TableLayout] | None:
    sheet = read_sheet(path, lambda names: recognise(names) is not None)
    layout = None if sheet is None else recognise({plain(name) for name in sheet.columns})
    return None if layout is None else (sheet, layout)


def read_labels(path: Path, settings: Labels, test_from: date | None = None) -> LabelTable:
    if not path.is_file():
        raise SiaugError(f"There is no label table {path}.")
    if (opened := open_table(path)) is None:
        raise SiaugError(
            f"{path} has no header that we know. It needs a column called file, SOPInstanceUID or "
            "AccessionNumber, and a column for each label."
        )
    return read_opened(path, *opened, settings, test_from)


def read_opened(
    path: Path, sheet: pd.DataFrame, layout: TableLayout, settings: Labels, test_from: date | None
) -> LabelTable:
    try:
        table = _Reader(sheet, layout, settings).table(path.parent, test_from)
    except BadCell as error:
        raise SiaugError(f"{path}, {error}") from None
    table.source, table.covers_more = str(path), bool(layout.tables)
    if (table.rows.split == "train").any():
        for sibling in (path.with_name(name) for name in layout.held_out_tables.split()):
            if sibling != path and sibling.is_file():
                more = read_labels(sibling, settings, test_from).rows
                table.rows = tidy(pd.concat([table.rows, more]).drop_duplicates("key", keep="last"))
                table.notes.append(f"{sibling.name} was read too.")
    return table


class _Reader:
    """Takes columns out of a sheet one role at a time; what is left may be labels."""

    def __init__(self, sheet: pd.DataFrame, layout: TableLayout, settings: Labels) -> None:
        self.sheet, self.layout, self.settings = sheet, layout, settings
        self.spell = Speller(settings)
        dropped = {plain(old) for old, new in settings.rename.items() if not new}
        self.left = [column for column in sheet.columns if plain(column) not in dropped]
        self.notes: list[str] = []

    def table(self, folder: Path, test_from: date | None) -> LabelTable:
        if self.sheet.empty:
            raise BadCell("below the header: there are no rows.")
        kinds = {"file": self.layout.key} if self.layout.key else columns.KEYS
        keyed_by, keys = self._keys(kinds)
        rows = pd.DataFrame({keyed_by: keys, "row": self.sheet.index, **self._details(test_from)})
        labels = self._labels()
        if (nameless := (keys == "") & labels.notna().any(axis=1)).any():
            raise BadCell(f"row {nameless.idxmax()}: it has labels, but '{keys.name}' is empty.")
        rows = pd.concat([rows, labels], axis=1)[keys != ""]
        rows = self.layout.complete(rows, self.sheet.rename(columns=plain), folder)
        keyed_by = "folder" if "folder" in rows else keyed_by
        if keyed_by not in ("file", "sop_instance_uid"):
            rows["view"] = ""  # a study's row does not say which of its images is the lateral
        rows = _without_repeats(tidy(rows.rename(columns={keyed_by: "key"}), keyed_by))
        return LabelTable(rows, keyed_by, self.layout.name, self.layout.has_patients, self.notes)

    def _take(self, names: str) -> pd.Series:
        """The first of these columns that has anything in it. All of them are used up."""
        found = [column for name in names.split() for column in self.left if plain(column) == name]
        self.left = [column for column in self.left if column not in found]
        filled = (self.sheet[column] for column in found if (self.sheet[column] != "").any())
        return next(filled, pd.Series("", self.sheet.index, dtype=str))

    def _keys(self, kinds: dict[str, str]) -> tuple[str, pd.Series]:
        offered = [(kind, self._take(names)) for kind, names in kinds.items()]
        kind, keys = max(offered, key=lambda offer: (offer[1] != "").sum())
        if keys.name is None:
            raise BadCell("below the header: no row names an image.")
        return kind, _whole_ids(keys)

    def _details(self, test_from: date | None) -> dict[str, pd.Series]:
        cells = {role: self._take(names) for role, names in columns.DETAILS.items()}
        split = each(cells["split"], columns.part, "train, validation or test")
        days = each(cells["date"], lambda cell: columns.day(cell) or "")
        if test_from:
            if cells["date"].name is None:
                raise BadCell("header: test_from needs a column called date or StudyDate.")
            days = each(cells["date"], lambda cell: columns.day(cell) or None, "a date such as 2024-01-31")
            split = (days >= test_from.isoformat()).map({True: "test", False: "train"})
        return {
            "patient": _whole_ids(cells["patient"]),
            "split": split,
            "date": days,
            "view": cells["view"].str.upper(),
            "sex": each(cells["sex"], columns.sex),
            "age": each(cells["age"], columns.age),
        }

    def _labels(self) -> pd.DataFrame:
        self._take(f"{self.layout.ignore} {columns.NEVER_LABELS}")
        if self.layout.findings:
            labels = self._listed(self._take(self.layout.findings))
        else:
            labels = self._marked()
            if labels.columns.empty:
                labels = self._listed(self._take(columns.FINDINGS))
            if self.left:
                self.notes.append(f"These columns are not read as labels: {', '.join(self.left)}.")
        if labels.columns.empty:
            raise BadCell("header: no column holds labels (1 and 0, yes and no, or names under 'labels').")
        uncertain = {"one": 1.0, "zero": 0.0, "ignore": np.nan}[self.settings.uncertain]
        labels = labels.mask(labels == columns.UNCERTAIN, uncertain)
        merged = {}
        for name in dict.fromkeys(labels.columns):  # `rename` may give several columns one name
            same = labels.loc[:, labels.columns == name]
            merged[LABEL + name] = same.max(axis=1, skipna=False).mask((same == 1).any(axis=1), 1)
        return pd.DataFrame(merged, dtype="float32")

    def _name(self, given: str) -> str:
        name = self.spell(given)
        return self.spell(self.layout.rename.get(plain(name), name))

    def _marked(self) -> pd.DataFrame:
        """Columns of 1 and 0. One with ticks and blanks alone means no by a blank."""
        names = [
            name for name in self.left if self.spell.knows(name) or columns.holds_marks(self.sheet[name])
        ]
        self.left = [name for name in self.left if name not in names]
        expected = "1, 0, yes, no or -1 (to leave the column out, map it to '' in labels.rename)"
        marks = {name: each(self.sheet[name], columns.mark, expected) for name in names}
        labels = pd.DataFrame(marks, self.sheet.index, dtype="float32")
        blank = self.sheet[names] == ""
        if self.layout.blank_is_negative:
            labels = labels.mask(blank, 0)
        else:
            has_zeros = (labels == 0).any()
            started = ~blank.all(axis=1) | (not has_zeros.any())
            for name in names:
                if (labels[name] == 1).any() and not has_zeros[name] and (blank[name] & started).any():
                    labels[name] = labels[name].mask(blank[name] & started, 0)
                    self.notes.append(f"'{name}' has no 0 or no, so its blank cells count as negative.")
        return labels.rename(columns=self._name)

    def _listed(self, cells: pd.Series) -> pd.DataFrame:
        """A column such as `Edema|Effusion`. An empty cell leaves the image unlabelled."""
        vocabulary = self.layout.vocabulary.split()

        def findings(cell: str) -> set[str] | None:
            given = [name.strip() for name in re.split("[|;,]", cell) if name.strip()]
            known = not vocabulary or all(plain(name) in vocabulary for name in given)
            return {self._name(name) for name in given} if known else None

        codes, _ = pd.factorize(cells)
        lists = each(
            cells.drop_duplicates(), findings, f"a list of the labels of {self.layout.name}"
        ).tolist()
        names = sorted(set().union(*lists) - {""})
        if len(names) > MAX_LABELS:
            raise BadCell(f"column '{cells.name}': over {MAX_LABELS} different labels. Is it free text?")
        present = np.array(
            [[name in found if found else np.nan for name in names] for found in lists], "float32"
        )
        return pd.DataFrame(present[codes], cells.index, names)


def _whole_ids(cells: pd.Series) -> pd.Series:
    rounded = cells[cells.str.fullmatch(r"\d[.,]\d+[eE]\+\d+")]
    each(rounded, lambda cell: None, "a whole id: a spreadsheet has rounded it. Export that column as text")
    return cells.str.replace(r"^(\d+)\.0$", r"\1", regex=True)


def _without_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(same=rows.key.map(standard_name))
    rows = rows.drop_duplicates(["same", "patient", "split", *label_columns(rows)])
    if (repeated := rows.same.duplicated()).any():
        clash = rows[rows.same == rows.same[repeated].iloc[0]]
        first, second = clash.row.iloc[:2]
        raise BadCell(f"rows {first} and {second}: both are about '{clash.key.iloc[0]}', but they differ.")
    return rows.drop(columns="same").reset_index(drop=True)
