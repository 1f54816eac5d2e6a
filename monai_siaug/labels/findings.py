"""What each row of a label table says was seen, and by whom."""

import pandas as pd

from monai_siaug.labels import lists, marks
from monai_siaug.labels.cells import BadCell
from monai_siaug.labels.column_names import checkbox, split_reader
from monai_siaug.labels.finding_words import is_normal
from monai_siaug.labels.layouts import TableLayout
from monai_siaug.labels.roles import Roles, ask
from monai_siaug.labels.sheet import plain
from monai_siaug.labels.spelling import NO_FINDING, Speller
from monai_siaug.labels.unread import unread_cells
from monai_siaug.params.labels import Labels


def join_namesakes(labels: pd.DataFrame) -> pd.DataFrame:
    """`rename` may give several columns one name. It is present if any is, and absent only if all are."""
    labels = labels.loc[:, labels.columns != ""]
    joined = labels.loc[:, ~labels.columns.duplicated()].copy()
    for name in labels.columns[labels.columns.duplicated()].unique():
        same = labels[name]
        rest = same.min(axis=1).where(same.notna().all(axis=1) | (same < 0).any(axis=1))
        joined[name] = rest.mask((same == 1).any(axis=1), 1)
    return joined


class Findings:
    """Tables of 1, 0, UNCERTAIN and NaN for the sheet's rows, by the reader whom the columns name, if any."""

    def __init__(self, sheet: pd.DataFrame, roles: Roles, layout: TableLayout, settings: Labels) -> None:
        self.sheet, self.roles, self.layout, self.settings = sheet, roles, layout, settings
        self.spell = Speller(settings)
        self.notes: list[str] = []
        self.one_per_row = False  # then the rows about one image add up
        self.by_reader: dict[str, pd.DataFrame] = {}
        listed, marked = self._by_reader(roles.of("findings")), self._by_reader(roles.of("label"))
        for reader in dict.fromkeys([*listed, *marked]):
            self.by_reader[reader] = self._both(listed.get(reader, []), marked.get(reader, []))
        if len(listed) > 1 and not marked:  # a finding that only one reader names is absent for the others
            names = sorted({name for labels in self.by_reader.values() for name in labels})
            for reader, labels in self.by_reader.items():
                self.by_reader[reader] = labels.reindex(columns=names, fill_value=0)[
                    labels.notna().any(axis=1)
                ]
        self._refuse_unsigned(listed | marked)

    def _by_reader(self, columns: list[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in columns:
            found.setdefault(split_reader(self.spell(column))[1], []).append(column)
        return found

    def _refuse_unsigned(self, columns: dict[str, list[str]]) -> None:
        signed = {name for reader, labels in self.by_reader.items() if reader for name in labels}
        if "" in self.by_reader and (shared := signed.intersection(self.by_reader[""])):
            rivals = [name for name in columns[""] if self._name(name) in shared] or columns[""]
            if not self.roles.stated.issuperset(rivals):
                question = (
                    f"'{rivals[0]}' may be one more read, or the outcome of the other readers' columns."
                )
                raise ask(question, dict.fromkeys(rivals, "label  # as one more read; or ignore"))

    def _name(self, column: str) -> str:
        if (choice := checkbox(column)) and not self.spell.names(column) and not choice[1].isdecimal():
            column = NO_FINDING if plain(choice[1]) == "none" else choice[1]
        name = self.spell(split_reader(self.spell(column))[0] or column) if self.spell(column) else ""
        return self.spell(self.layout.rename.get(plain(name), name))

    def _both(self, listed: list[str], marked: list[str]) -> pd.DataFrame:
        if not listed or not marked:
            return self._listed(listed) if listed else self._marked(marked)
        question = f"'{listed[0]}' lists findings, and so do columns such as '{marked[0]}'. Which is meant?"
        proposal = {listed[0]: "ignore  # or findings, to use it for the labels that have no column"}
        stated = self.roles.stated.intersection(listed + marked)
        try:
            named = self._listed(listed)
        except BadCell:
            if self.roles.stated.intersection(listed):
                raise
            raise ask(question, proposal) from None
        columns = self._marked(marked)
        shared = named.columns.intersection(columns.columns)
        extra = [name for name in named.columns.difference(shared) if not is_normal(name)]
        if not stated and (extra or ((named[shared] - columns[shared]).abs() > 0).any(axis=None)):
            raise ask(question, proposal)
        # A column is the later word. Where it adds a finding, the list's "No Finding" no longer holds.
        added = (columns.drop(columns="Support Devices", errors="ignore") == 1).any(axis=1)
        named.loc[added, [name for name in named if is_normal(name)]] = 0
        return columns.combine_first(named)

    def _marked(self, columns: list[str]) -> pd.DataFrame:
        unread = self._unread(columns)
        sheet = self.sheet.loc[~unread.all(axis=1), columns]
        names = [self._name(column) for column in columns]
        labels = marks.read_columns(
            sheet, names, self.settings, self.layout.blank, bool(self.roles.of("status"))
        )
        return join_namesakes(labels.reindex(self.sheet.index).mask(unread.to_numpy()))

    def _listed(self, columns: list[str]) -> pd.DataFrame:
        unread = self._unread(columns).all(axis=1)
        cells = self.sheet[columns[0]]
        for other in columns[1:]:
            cells = (cells + "|" + self.sheet[other]).str.strip("|").rename(columns[0])
        cells = cells.mask(unread, "")
        labels = lists.read_list(cells, self.settings, self.spell, self.layout.from_a_menu)
        self.one_per_row = not ((labels.abs() == 1).sum(axis=1) > 1).any()
        if self.roles.of("value"):
            self.one_per_row = False
            values = marks.read_marks(self.roles.best(self.sheet, "value"), self.settings)
            return labels.where(labels == 1).mul(values, axis=0)
        blank = (cells == "") & ~unread
        if self.layout.from_a_menu and self.roles.of("reader"):
            blank &= self.roles.best(self.sheet, "reader") != ""
        if self.settings.blank == "negative":
            labels.loc[blank] = 0
        elif blank.any() and not self.settings.blank and not any(map(is_normal, labels.columns)):
            doubt = f"{blank.sum():,} rows name no finding, and the table has no name for a normal image"
            if self.layout.from_a_menu and labels.shape[1] and not (labels == 0).all(axis=1).any():
                raise BadCell(
                    f"row {blank.idxmax()}: {doubt}, so they may be normal or not yet read. Set labels.blank "
                    "(or --blank) to negative or unknown."
                )
            self.notes.append(f"{doubt}. They are unlabelled; labels.blank: negative reads them as normal.")
        return join_namesakes(labels.rename(columns=lambda name: self.layout.rename.get(plain(name), name)))

    def _unread(self, columns: list[str]) -> pd.DataFrame:
        unread = unread_cells(self.sheet, self.roles, columns)
        if count := int(unread.all(axis=1).sum()):
            self.notes.append(f"Rows marked as not read or excluded are unlabelled: {count:,}.")
        return unread
