"""The phrases of one sentence, with each mention of a finding settled. Cues are applied in scope.py."""

from dataclasses import dataclass

from monai_siaug.labels.reports.vocabulary import Language, Meaning

_JOINTS = {"comma", "and", "or", "versus", "stop", "opening", "dash"}
_REACH = 8  # the most words between a part and its state: "the heart is, as before, mildly enlarged"
_NEAR = 4


@dataclass(slots=True)
class Mark:
    """A phrase where it stands, in words from the start of the sentence."""

    start: int
    end: int
    meaning: Meaning
    role: str
    findings: tuple[str, ...]

    @property
    def is_part(self) -> bool:
        return self.role == "part" or bool(self.meaning.part_of)


def find_marks(words: list[str], language: Language) -> list[Mark]:
    marks = [
        Mark(start, end, meaning, meaning.role, meaning.findings)
        for start, end, meaning in language.phrases.find(words)
    ]
    last_named: tuple[str, ...] = ()
    for position, mark in enumerate(marks):
        if mark.role == "other_side":
            mark.role = "unchanged"
            mark.findings = last_named if marks[position - 1].role in {*_JOINTS, "weak_detail"} else ()
        last_named = mark.findings or last_named
        if mark.meaning.vetoes:
            _veto(mark, marks[max(position - _NEAR, 0) : position][::-1])
            _veto(mark, marks[position + 1 : position + 1 + _NEAR])
        if mark.meaning.state_of:
            before, after = (
                marks[max(position - _REACH, 0) : position],
                marks[position + 1 : position + _NEAR],
            )
            parts = _described_parts(mark, before[::-1], after)
            of = [name for name in mark.meaning.state_of if any(name in p.meaning.part_of for p in parts)]
            mark.findings += tuple(of)
            if of and parts[0].start < mark.start:
                parts[0].role = "subject"  # "no effusion, heart enlarged" is not a list
    return marks


def _gap(one: Mark, other: Mark) -> int:
    return max(one.start - other.end, other.start - one.end)


def _veto(site: Mark, outwards: list[Mark]) -> None:
    """A fracture of a wire is no fracture, and emphysema of the chest wall no emphysema."""
    for mark in outwards:
        if mark.role in _JOINTS or mark.is_part or _gap(site, mark) > _NEAR + 1:
            return
        if mark.findings:
            mark.findings = tuple(name for name in mark.findings if name not in site.meaning.vetoes)
            return


def _described_parts(state: Mark, before: list[Mark], after: list[Mark]) -> list[Mark]:
    """The parts that a word such as "enlarged" is about. `before` runs backwards."""
    following, preceding = [], []
    for mark in after:
        if mark.findings and _gap(state, mark) <= 2 and before and _gap(before[0], state) > 0:
            return []  # "large" belongs to the effusion
        if mark.is_part and _gap(state, mark) <= _NEAR:
            following = [mark]
        if (
            mark.is_part
            or mark.findings
            or mark.role not in ("", "adjective", "detail", "weak_detail", "unchanged")
        ):
            break
    for position, mark in enumerate(before):
        if mark.role in ("stop", "opening") or (mark.findings and not mark.meaning.state_of):
            break
        if mark.role == "normal" and not any(each.role == "verb" for each in before[:position]):
            break
        if mark.is_part and _gap(state, mark) <= _REACH:
            preceding = [mark]
            earlier = [each for each in before[position + 1 :] if each.role != "weak_detail"]
            if len(earlier) > 1 and earlier[0].role == "and" and _gap(earlier[1], mark) <= 2:
                preceding.append(earlier[1])  # "the heart and the mediastinum are enlarged"
            break
    if preceding and following:  # "heart enlarged lungs clear" against "the heart and enlarged hila"
        between = {mark.role for mark in before if mark.start > preceding[0].start}
        described = after[-1] is not following[0] and after[after.index(following[0]) + 1].role == "normal"
        is_spoken_for = len(before) > len(between) + 1 and before[len(between) + 1].role == "normal"
        if not between & _JOINTS and not is_spoken_for and (described or between & {"verb", "colon"}):
            return preceding
    return following or preceding
