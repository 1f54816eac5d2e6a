"""Columns that name an image's findings, such as `Edema|Effusion`. What a row does not name is absent."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from monai_siaug.labels.cells import MARKS, UNCERTAIN, BadCell, meanings, word
from monai_siaug.labels.finding_words import gist, is_normal, words
from monai_siaug.labels.spelling import Speller
from monai_siaug.params.labels import Labels

MAX_LABELS = 300
REPORT_TEXT = (
    "holds report text, not a list of labels. Read it with `siaug labels FILE --from-reports`, or give the "
    "table as the set's `reports`."
)
_BRACKETS = re.compile(r"(?s)(?:c|set|list|array)?[\[({](.*)[\])}]")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_NEGATION = re.compile(r"(?i)(?:no|not|non|without)[ _-]+(.+)|(.+?)[ _-]+(?:negative|absent)")
_VERBS = {"is", "are", "was", "were", "seen", "noted"}
_GRAMMAR = _VERBS | {"no", "not", "there", "the", "of", "with", "without", "in"}


def split_names(cell: str) -> tuple[list[str], bool]:
    """The names in a cell, and whether a program wrote them, so that none can be a slip of the hand."""
    if not (inside := _BRACKETS.fullmatch(cell)):
        return [name.strip() for name in re.split(r"[|;,\r\n]", cell) if name.strip(" .")], False
    with suppress(ValueError, RecursionError):
        return [name.strip() for name in _json_names(json.loads(cell))], True
    if ":" in _QUOTED.sub("", inside[1]):
        return [cell], False
    quoted = [(single or double).strip() for single, double in _QUOTED.findall(inside[1])]
    return (quoted, True) if quoted else split_names(inside[1].strip("[({"))


def _json_names(value: Any) -> Iterator[str]:
    """Label Studio keeps them under keys such as `choices` and `rectanglelabels`."""
    if isinstance(value, list):
        for item in value:
            yield from _json_names(item)
    elif isinstance(value, dict):
        keys = [key for key in value if key.endswith(("choices", "labels"))]
        if not keys and "taxonomy" not in value:
            raise ValueError
        yield from _json_names(
            [value[key] for key in keys] + [path[-1:] for path in value.get("taxonomy", [])]
        )
    elif isinstance(value, str):
        yield value
    elif value is not None:
        raise ValueError


def names_findings(cell: str, spell: Speller) -> bool:
    names, by_program = split_names(cell)
    return any(map(spell.knows, names)) or (by_program and bool(re.search(r'(choices|labels)":', cell)))


def is_prose(cells: list[str], spell: Speller) -> bool:
    """Whether a third of these distinct cells are sentences."""

    def sentence(cell: str) -> bool:
        names, by_program = split_names(cell)
        unknown = [words(name) for name in names if not spell.knows(name)]
        grammar = any(len(said) > 4 or (len(said) > 1 and _GRAMMAR.intersection(said)) for said in unknown)
        return grammar and len(words(cell)) > 2 and not (by_program and _VERBS.isdisjoint(words(cell)))

    return 3 * sum(map(sentence, cells)) >= len(cells) > 0


def read_list(cells: pd.Series, settings: Labels, spell: Speller, from_a_menu: bool) -> pd.DataFrame:
    """A column per finding. `from_a_menu` says that a tool offered the names, so that all are meant."""
    codes, distinct = pd.factorize(cells)
    no_answer = {cell for cell, value in meanings(settings).items() if np.isnan(value)}
    nothing = {word(cell) for cell, value in settings.values.items() if value == 0}
    entries: list[dict[str, float] | None] = []
    unknown: dict[str, int] = {}
    for position, cell in enumerate(distinct.tolist()):
        given, by_program = split_names(cell)
        answers = [name for name in given if word(name) not in no_answer]
        entry = {}
        for name in answers:
            bare = name.strip("? .")
            entry["" if word(name) in nothing else spell(bare)] = UNCERTAIN if "?" in name else 1.0
            offered = (by_program or from_a_menu) and _VERBS.isdisjoint(words(bare))
            if not (offered or spell.knows(bare)):
                unknown.setdefault(bare, position)
        entries.append(entry if answers or (not given and _BRACKETS.fullmatch(cell)) else None)
    names = without_negation({name for entry in entries for name in entry or ()} - {""})
    if strays := [name for name in unknown if spell(name) in names]:
        row = cells.index[codes == unknown[strays[0]]][0]
        raise _stray_text(cells, strays, row, is_prose(distinct[:200].tolist(), spell))
    _refuse_doubles(cells, names)
    # Where a normal image has a name of its own, an empty list is one that nobody has filled in.
    empty_is_read = not any(map(is_normal, names))
    present = np.full((len(entries), len(names)), np.nan, "float32")
    for position, found in enumerate(entries):
        if found or (found is not None and empty_is_read):
            present[position] = [found.get(name, 0) for name in names]
    return pd.DataFrame(present[codes], cells.index, names)


def without_negation(names: set[str]) -> list[str]:
    """A choice between `Pneumothorax` and `No pneumothorax`, or `negative`, is one label."""
    for name in names if len(names) == 2 else ():
        [other], negated = names - {name}, _NEGATION.fullmatch(name)
        just_no = MARKS.get(word(name)) == 0 and word(other) not in MARKS
        if just_no or (negated and gist(negated[1] or negated[2]) == gist(other)):
            return [other]
    return sorted(names)


def _stray_text(cells: pd.Series, strays: list[str], row: int, prose: bool) -> BadCell:
    if prose or len(strays) > MAX_LABELS:
        return BadCell(f"column '{cells.name}' {REPORT_TEXT}")
    first, every = (
        json.dumps(some, ensure_ascii=False) for some in (strays[0][:60], [s[:60] for s in strays])
    )
    return BadCell(
        f"row {row}, column '{cells.name}': {first} is not a finding that we know. Correct it, or say in "
        "params.yaml what such names are:\nlabels:\n"
        f"  findings: {every}  # findings of your own (or --finding NAME)\n"
        f"  rename: {{{first}: ITS NAME}}  # or another name for one (--rename OLD=NEW)\n"
        f"  values: {{{first}: null}}  # or 'not read' (--value TEXT=unknown); 0 for no finding"
    )


def _refuse_doubles(cells: pd.Series, names: list[str]) -> None:
    if len(names) > MAX_LABELS:
        raise BadCell(f"column '{cells.name}': it names over {MAX_LABELS} different labels.")
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(gist(name), name)) != name:
            raise BadCell(
                f"column '{cells.name}': '{name}' and '{other}' seem to be one finding, and each would count "
                f"as absent where the other is named. Join them with labels.rename: {{{name}: {other}}}."
            )
