"""What one sentence says of each finding that it mentions.

The sentence is cut into items at commas, "and" and the words that start a clause. A cue governs the rest
of its item, and the items beside it for as long as they read as one list.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from monai_siaug.labels.reports.mentions import Mark, find_marks
from monai_siaug.labels.reports.vocabulary import Language

PRESENT, ABSENT, UNCERTAIN = 1, 0, -1

_NEGATIONS = {"absent", "negated", "normal"}
_CALLS = {"": PRESENT, "present": PRESENT, "resolved": ABSENT, "uncertain": UNCERTAIN}
_CALLS |= dict.fromkeys(_NEGATIONS, ABSENT)
_JOINTS = {"comma", "and", "stop", "opening", "dash"}
_MODIFIERS = {"detail", "weak_detail", "unchanged"}
_ALTERNATIVES = {"or", "versus"}


class Call(NamedTuple):
    finding: str
    value: int
    is_named: bool  # and not merely suggested, as heart failure suggests edema


class Statement(NamedTuple):
    calls: tuple[Call, ...]
    describes: bool  # says something about the picture
    observes: bool  # does so in words that a clinical history would not use
    reassures: bool  # calls something normal, or a finding absent
    not_read: bool  # says that there is no reading


@dataclass(slots=True)
class _Item:
    joint: str
    start: int
    marks: list[Mark] = field(default_factory=list)
    roles: set[str] = field(default_factory=set)
    end: int = 0
    in_or_list: bool = False  # this item or a later one of its list has an "or"


def read_sentence(words: list[str], language: Language) -> Statement:
    marks = find_marks(words, language)
    if marks and (request := next((m for m in marks[:3] if m.role == "request" and m.start < 4), None)):
        # "Cough and fever, ?pneumonia" is the referrer's, with or without a heading.
        resumed = next((mark.start for mark in marks if mark.role == "opening"), len(words))
        if not any(mark.findings for mark in marks[: marks.index(request)]):
            marks = [mark for mark in marks if mark.start >= resumed]
    roles = {mark.role for mark in marks}
    calls = []
    if any(mark.findings for mark in marks):
        items = _items(marks, len(words))
        effects = _effects(items, language)
        for mark in marks:
            for name in mark.findings:
                effect = effects[mark.start]
                if effect == "removed":
                    effect = "absent" if name in language.devices else "present"
                if (value := _CALLS.get(effect)) is not None:
                    is_named = name not in mark.meaning.doubts
                    calls.append(Call(name, UNCERTAIN if value and not is_named else value, is_named))
    denied = {call.finding for call in calls if call.value == ABSENT}
    reassures = "normal" in roles or bool(denied - language.devices)
    observes = reassures or bool(roles & {"opening", "seen", "subject"})
    names_part = any(mark.is_part for mark in marks) and not roles & {"unchanged", "present", "asked"}
    describes = bool(calls) or names_part or "normal" in roles or any(m.meaning.vetoes for m in marks)
    return Statement(
        tuple(calls), describes, observes and "asked" not in roles, reassures, "not_read" in roles
    )


def _items(marks: list[Mark], length: int) -> list[_Item]:
    items = [item := _Item("stop", 0)]
    for position, mark in enumerate(marks):
        if mark.role == "opening" and "colon" in item.roles:
            continue
        if mark.role == "comma" and _awaits_noun(item, mark):
            continue
        if mark.role in _JOINTS:
            item.end = mark.start
            items.append(item := _Item(mark.role, mark.end))
            continue
        if item.marks and (joint := _unwritten_joint(item, mark, marks[position + 1 : position + 5])):
            item.end = mark.start
            items.append(item := _Item(joint, mark.start))
        item.marks.append(mark)
        item.roles.add("finding" if mark.findings else mark.role)
    item.end = length
    later = False
    for item in reversed(items):
        item.in_or_list = later or bool(item.roles & _ALTERNATIVES)
        later = item.in_or_list and item.joint == "comma" and not item.roles & {"absent", "unchanged"}
    return items


def _awaits_noun(item: _Item, comma: Mark) -> bool:
    """As in "no acute, displaced fracture"."""
    if "finding" in item.roles or not item.roles & {"absent", "uncertain"} or "colon" in item.roles:
        return False
    return item.marks[-1].end == comma.start and item.marks[-1].role in ("adjective", "detail", "weak_detail")


def _unwritten_joint(item: _Item, mark: Mark, following: list[Mark]) -> str:
    """Terse reports leave out punctuation: "no pneumothorax small effusion", "effusion: no mass: yes"."""
    if "colon" in item.roles and following and following[0].role == "colon":
        return "stop" if mark.findings or mark.is_part else ""
    last = item.marks[-1]
    if last.end == mark.start and (last.findings or last.role == "normal" or last.role == "resolved"):
        is_modifier = mark.role in _MODIFIERS and "finding" in item.roles
        named = next((each for each in following if each.role not in _MODIFIERS | {"part"}), None)
        if mark.role == "subject" or (is_modifier and named and named.findings):
            return "comma"
    return ""


def _continues_list(item: _Item, effect: str, previous: _Item) -> bool:
    """Whether a cue reaches on into this item, or the item is a statement of its own."""
    if item.joint not in ("comma", "and"):
        return False
    if not item.marks or item.marks[0].role in {*_ALTERNATIVES, "example"}:
        return True
    if effect in ("negated", "normal") and not item.in_or_list:
        return False
    if effect in ("asked", "unstated") and not item.roles & {"verb", "seen", "uncertain"}:
        return item.in_or_list or not item.roles & _MODIFIERS
    if item.roles & {"unchanged", "subject", "colon", "uncertain", "present"}:
        return effect == "uncertain" and "uncertain" in item.roles
    if effect in _NEGATIONS:
        is_closed = any(mark.role == "seen" for mark in previous.marks[-1:]) and "finding" in previous.roles
        if "detail" in item.roles or (is_closed and not item.in_or_list):
            return False
    own_words = (
        {"verb", "seen"} if item.joint == "and" and effect != "absent" else {"verb", "seen", *_MODIFIERS}
    )
    return item.in_or_list or not item.roles & own_words


def _effects(items: list[_Item], language: Language) -> dict[int, str]:
    """The cue that governs each mention, by the mention's place in the sentence."""
    effects: dict[int, str] = {}
    backward: dict[int, Mark] = {}
    effect, asserted, is_about_disease = "", False, False
    for number, item in enumerate(items):
        if effect and not _continues_list(item, effect, items[number - 1]):
            effect = ""
        places = [mark.start for mark in item.marks if mark.findings]
        for previous, mark in pairwise([None, *item.marks]):
            if mark.role == "verb" and effect == "absent" and places and effects.get(places[0]) == "":
                effect = ""  # "an opacity without volume loss is concerning for pneumonia"
            elif _looks_back(mark, item, places):
                backward.setdefault(number, mark)
            elif mark.meaning.direction and effect not in ("unstated", "asked"):
                # "An opacity; CT to exclude a mass" raises a doubt, unlike a bare "rule out a mass".
                cue = "uncertain" if mark.role == "asked" and asserted else mark.role
                if not (effect in _NEGATIONS and cue == "uncertain"):
                    effect, is_about_disease = cue, False
            if mark.findings:
                if mark.findings[0] not in language.devices:
                    is_about_disease = True
                elif is_about_disease and not (previous and previous.role == "or"):
                    effect = ""  # "no pneumothorax, tube in the trachea"
                effects[mark.start] = effect
                asserted |= effect in ("", "present")
        _doubt_alternatives(item, effects, language)
        if "colon" in item.roles:
            _answer_template(item, effects)
    _apply_backwards(items, backward, effects, language)
    return effects


def _looks_back(cue: Mark, item: _Item, places: list[int]) -> bool:
    direction = cue.meaning.direction
    if direction == "either":
        is_followed = bool(places) and places[-1] > cue.start
        if cue.role == "uncertain":
            return not is_followed and (cue.end == item.end or "verb" in item.roles)
        if cue.start == item.start and cue.end < item.end:  # "with resolved swelling"
            return False
        return not is_followed or places[0] < cue.start
    # "Pneumothorax - no". A hedge that ends an item is about what comes next: "may, however, be".
    is_answer = (cue.role == "denial" or (direction and cue.role == "absent")) and cue.end == item.end
    return direction == "after" or bool(is_answer)


def _doubt_alternatives(item: _Item, effects: dict[int, str], language: Language) -> None:
    """ "Atelectasis or pneumonia" asserts neither, but "small or moderate effusion" is an effusion."""
    for position, joint in enumerate(item.marks):
        if joint.role not in _ALTERNATIVES:
            continue
        before = [mark for mark in item.marks[max(position - 3, 0) : position] if mark.findings][-1:]
        after = [m for m in item.marks[position + 1 : position + 5] if m.findings and m.start < joint.end + 5]
        pair = before + after[:1]
        are_rivals = all(language.descriptive.isdisjoint(mark.findings) for mark in pair)
        if joint.role == "versus" or (before and are_rivals and (before[0].end == joint.start or after)):
            for mark in pair:
                effects[mark.start] = effects[mark.start] or "uncertain"


def _answer_template(item: _Item, effects: dict[int, str]) -> None:
    """In "Effusion: none" the finding is a question, and what follows the colon is its answer."""
    colon = next(mark for mark in item.marks if mark.role == "colon")
    keys = [mark for mark in item.marks if mark.findings and mark.start < colon.start]
    answer = [mark for mark in item.marks if mark.start > colon.start]
    is_bare = not any(mark.role in _MODIFIERS for mark in item.marks if mark.start < colon.start)
    named = {name for mark in answer for name in mark.findings}
    first = next((mark for mark in answer if mark.role not in ("part", "verb")), None)
    for key in keys:
        if colon.end == item.end or named & set(key.findings) or (named and len(keys) > 1):
            effects[key.start] = "unstated"
        elif is_bare and first and not named and first.role in {*_NEGATIONS, "denial", "uncertain"}:
            effects[key.start] = "uncertain" if first.role == "uncertain" else "absent"


def _apply_backwards(
    items: list[_Item], cues: dict[int, Mark], effects: dict[int, str], language: Language
) -> None:
    cue, is_list, reached = None, False, False
    for number in range(len(items) - 1, -1, -1):
        item = items[number]
        if number in cues:
            cue, is_list, reached = cues[number], False, False
        elif cue and reached and item.roles & _own_statement(cue):
            cue = None
        if cue is None:
            continue
        effect = "absent" if cue.role == "denial" else cue.role
        for mark in item.marks:
            if mark.findings and mark.start < cue.start:
                reached = True
                applies = effect != "removed" or mark.findings[0] in language.devices
                if applies and effects[mark.start] in ("", "present", "uncertain"):
                    effects[mark.start] = effect
        is_list |= item.joint == "and" or bool(item.roles & _ALTERNATIVES)
        lead = [mark for mark in item.marks if mark.start < cue.start]
        has_no_subject = all(mark.role in ("verb", "pronoun") for mark in lead) and (
            sum(mark.end - mark.start for mark in lead) == min(cue.start, item.end) - item.start
        )  # "an effusion, which has resolved"
        is_aside = (
            not reached and number not in cues and item.joint == "comma"
        )  # "..., seen before, has gone"
        has_no_subject |= is_aside
        if not (has_no_subject or (is_list and item.joint in ("comma", "and"))):
            cue = None
        reached |= not has_no_subject


def _own_statement(cue: Mark) -> set[str]:
    """The kinds of word that keep an earlier item out of the list that a cue ends."""
    return {"verb", "unchanged", "colon", "subject"} | ({"detail"} if cue.role == "uncertain" else set())
