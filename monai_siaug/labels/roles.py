"""The role of each column: as the user states it, else as its name and cells show it, else a question."""

import json
import re
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from monai_siaug.labels import column_names, lists
from monai_siaug.labels.cells import BadCell, meanings, was_read, word
from monai_siaug.labels.column_names import KEYS, LISTS, NAMED, checkbox, split_reader
from monai_siaug.labels.finding_words import heads_a_finding, words
from monai_siaug.labels.matching import has_image_suffix
from monai_siaug.labels.sheet import plain
from monai_siaug.labels.spelling import Speller
from monai_siaug.params.labels import Labels, Role

_RANK = {name: rank for rank, name in enumerate(NAMED)}
_FIELDS_OF_FINDINGS = {"cxr", "xray", "radiograph", "finding", "findings", "label", "labels"}


def stated_roles(settings: Labels, table: str) -> dict[str, Role]:
    """labels.columns by `plain` name or pattern, for one file. `FILE:COLUMN` outranks a bare name."""
    stated: dict[str, Role] = {plain(name): "ignore" for name, new in settings.rename.items() if not new}
    for scoped in (False, True):
        for name, role in settings.columns.items():
            file, column = found.groups() if (found := re.fullmatch(r"(.+\.\w+):(.+)", name)) else ("", name)
            if file == (table if scoped else ""):
                stated["*".join(map(plain, column.split("*")))] = role
    return stated


def ask(question: str, proposal: dict[str, str]) -> BadCell:
    shown = list(proposal.items())[:30]
    lines = "".join(f"\n    {json.dumps(name, ensure_ascii=False)}: {role}" for name, role in shown)
    return BadCell(
        f"header: {question} State the roles in params.yaml, or with --column NAME=ROLE:\n"
        f"labels:\n  columns:{lines}"
    )


class Roles:
    """Columns by role. Those without one are `left` until `find_labels` has looked at their cells."""

    def __init__(self, sheet: pd.DataFrame, stated: dict[str, Role], usual: dict[str, Role]) -> None:
        patterns = {pattern: role for pattern, role in stated.items() if "*" in pattern}
        self.stated: set[str] = set()
        self.roles: dict[str, Role] = {}
        for column in sheet.columns:
            name = plain(column)
            fitting = (role for pattern, role in patterns.items() if fnmatchcase(name, pattern))
            # A pattern such as "*" speaks for the other columns, not for those that name the image.
            if role := stated.get(name) or (None if name in NAMED else next(fitting, None)):
                self.stated.add(column)
            if role := role or usual.get(name) or NAMED.get(name):
                self.roles[column] = role
        self.left = [column for column in sheet.columns if column not in self.roles]
        if keys := [column for column in self.stated if self.roles[column] in KEYS]:
            self.roles |= {column: "ignore" for column in self.of(*KEYS) if column not in keys}
        elif not self.of(*KEYS):
            files = [
                name for name in sheet.columns if sheet[name].head(20).map(has_image_suffix).mean() > 0.5
            ]
            if len(files) != 1:
                raise ask("which column names the image?", dict.fromkeys(files or self.left[:1], "file"))
            self.give(files, "file")

    def of(self, *roles: Role) -> list[str]:
        return [column for column, role in self.roles.items() if role in roles]

    def best(self, sheet: pd.DataFrame, role: Role) -> pd.Series:
        """The cells of the best column with this role that has anything in it."""
        ranked = sorted(self.of(role), key=lambda name: (name not in self.stated, _RANK.get(plain(name), -1)))
        filled = (sheet[name] for name in ranked if (sheet[name] != "").any())
        return next(filled, pd.Series("", sheet.index, dtype=str))

    def give(self, columns: list[str], role: Role) -> None:
        self.roles |= dict.fromkeys(columns, role)
        self.left = [column for column in self.left if column not in self.roles]

    def find_labels(self, sheet: pd.DataFrame, settings: Labels) -> None:
        spell, marks = Speller(settings), meanings(settings)
        guesses = {name: _guess(sheet[name], spell, marks) for name in self.left}
        for role in ("label", "findings", "status", "report"):
            self.give([name for name, guess in guesses.items() if guess == role], role)
        doubtful = [name for name, guess in guesses.items() if guess == "?"]
        if len(self.of("findings")) == 1:
            self.give([name for name in doubtful if plain(name) in column_names.VALUES][:1], "value")
        doubtful = [name for name in doubtful if name in self.left]
        fields = {checkbox(name)[:1] or name for name in doubtful}
        if len(fields) == 1 and not self.of("label", "findings"):
            self.give(doubtful, "label")
        # labels.learn rules out `portable`, but not `Edema_corrected`.
        elif doubtful and (not settings.learn or any(map(spell.knows, words(" ".join(doubtful))))):
            raise ask(
                f"{_listing(doubtful)} may be a finding to learn, or some other fact.",
                dict.fromkeys(doubtful, "ignore  # or label"),
            )
        self._refuse_rival_lists(sheet)

    def _refuse_rival_lists(self, sheet: pd.DataFrame) -> None:
        """Lists go together if they are numbered, as finding1 and finding2 are, or are several readers'."""
        found = self.of("findings")
        if self.stated.intersection(found):
            self.roles |= {name: "ignore" for name in found if name not in self.stated}
        elif len({re.sub(r"\d+$", "", plain(split_reader(name)[0])) for name in found}) > 1:
            if not all(sheet[name].equals(sheet[found[0]]) for name in found):
                question = f"{_listing(found)} each name findings. Which is meant?"
                raise ask(question, dict.fromkeys(found, "findings  # or ignore"))
            self.roles |= dict.fromkeys(found[1:], "ignore")


def _listing(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:5]) + (" and others" if len(names) > 5 else "")


def _guess(cells: pd.Series, spell: Speller, marks: dict[str, float]) -> str:
    """A role; or "?" for yes and no under a name that is no finding's; or "" for anything else."""
    name = str(cells.name)
    subject, _ = split_reader(name)
    if spell.names(name) or spell.names(subject) or spell.is_standard(subject):
        return "label"
    if choice := checkbox(name):
        return "label" if _FIELDS_OF_FINDINGS.intersection(words(choice[0])) else "?"
    counts = cells[cells != ""].value_counts()
    common = {word(cell): count for cell, count in counts.head(200).items()}
    answers = {cell: count for cell, count in common.items() if not np.isnan(marks.get(cell, 0))}
    odd = [count for cell, count in answers.items() if cell not in marks]
    yes_or_no = len(odd) < len(answers) and (len(odd) <= 3 or sum(odd) < sum(answers.values()) / 2)
    is_list = re.sub(r"\d+$", "", plain(subject)) in LISTS
    if heads_a_finding(subject) and (yes_or_no or counts.empty or spell.knows(subject)):
        return "label"
    if column_names.is_status(name) and not (yes_or_no and plain(name).endswith("status")):
        return "status" if any(was_read(cell) is not None for cell in common) else ""
    if set(answers) <= {"f", "m"} or column_names.is_bookkeeping(name):
        return ""
    if yes_or_no and not (is_list and any(map(spell.knows, answers))):
        return "?"
    if lists.is_prose(list(answers), spell):
        return "report"
    named = sum(count for cell, count in answers.items() if lists.names_findings(cell, spell))
    return "findings" if is_list or named >= sum(answers.values()) / 2 else ""
