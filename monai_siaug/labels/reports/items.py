"""A sentence cut into items, at commas, "and" and the words that start a clause."""

from dataclasses import dataclass, field
from itertools import takewhile

from monai_siaug.labels.reports.mentions import Mark

NEGATIONS = {"absent", "negated", "normal"}
MODIFIERS = {"detail", "weak_detail", "unchanged"}
ALTERNATIVES = {"or", "versus"}
_JOINTS = {"comma", "and", "stop", "opening", "dash", "request"}


@dataclass(slots=True)
class Item:
    joint: str
    start: int
    marks: list[Mark] = field(default_factory=list)
    roles: set[str] = field(default_factory=set)
    end: int = 0
    in_or_list: bool = False  # this item or a later one of its list has an "or"
    before_last: bool = False  # a later one starts with ", or", which only a list does


def cut_into_items(marks: list[Mark], length: int) -> list[Item]:
    items = [item := Item("stop", 0)]
    for position, mark in enumerate(marks):
        is_waiting = "finding" not in item.roles and item.roles & {"uncertain", "negated"}
        if mark.role == "opening" and (is_waiting or "colon" in item.roles):
            continue  # "I suspect there is", "Effusion: there is none"
        if mark.role == "comma" and _awaits_noun(item, mark):
            continue
        if mark.role in _JOINTS:
            item.end = mark.start
            items.append(item := Item(mark.role, mark.end))
            continue
        if item.marks and (joint := _unwritten_joint(item, mark, marks[position + 1 : position + 5])):
            item.end = mark.start
            items.append(item := Item(joint, mark.start))
        item.marks.append(mark)
        item.roles.add("finding" if mark.findings else mark.role)
    item.end = length
    later = last = False
    for item in reversed(items):
        item.before_last = later and last
        last = item.before_last or (bool(item.marks) and item.marks[0].role == "or")
        item.in_or_list = later or bool(item.roles & ALTERNATIVES)
        later = item.in_or_list and item.joint == "comma" and not item.roles & {"absent", "unchanged"}
    return items


def _awaits_noun(item: Item, comma: Mark) -> bool:
    """As in "no acute, displaced fracture"."""
    if "finding" in item.roles or not item.roles & {"absent", "uncertain"} or "colon" in item.roles:
        return False
    return item.marks[-1].end == comma.start and item.marks[-1].role in ("adjective", "detail", "weak_detail")


def _unwritten_joint(item: Item, mark: Mark, following: list[Mark]) -> str:
    """Terse reports leave out punctuation: "no pneumothorax small effusion", "effusion: no mass: yes"."""
    if "colon" in item.roles and following and following[0].role == "colon":
        return "stop" if mark.findings or mark.is_part else ""
    last = item.marks[-1]
    is_closed = "finding" in item.roles and last.meaning.direction in ("after", "either")
    is_closed &= last.role != "uncertain"  # "effusion absent edema absent", but "opacity possible pneumonia"
    if last.end == mark.start and (last.findings or last.role == "normal" or is_closed):
        is_modifier = mark.role in MODIFIERS and "finding" in item.roles
        named = next((each for each in following if each.role not in MODIFIERS | {"part"}), None)
        if (
            mark.role == "subject"
            or (is_closed and mark.findings)
            or (is_modifier and named and named.findings)
        ):
            return "comma"
    return ""


def continues_list(item: Item, effect: str, previous: Item) -> bool:
    """Whether a cue reaches on into this item, or the item is a statement of its own."""
    if item.joint not in ("comma", "and"):
        return False
    if not item.marks or item.marks[0].role in {*ALTERNATIVES, "example"}:
        return True
    if effect in ("negated", "normal") and not item.in_or_list:
        return False
    if effect in ("asked", "unstated") and not item.roles & {"verb", "seen", "uncertain"}:
        return item.in_or_list or not item.roles & MODIFIERS
    leading = {mark.role for mark in takewhile(lambda mark: mark.role not in ALTERNATIVES, item.marks)}
    if leading & {"unchanged", "subject", "colon", "uncertain", "present"}:
        return effect == "uncertain" and "uncertain" in leading
    if effect in NEGATIONS:
        is_closed = any(mark.role == "seen" for mark in previous.marks[-1:]) and "finding" in previous.roles
        if ("detail" in leading and not item.before_last) or (is_closed and not item.in_or_list):
            return False
    own_words = {"verb", "seen"}
    if item.joint == "comma" or effect == "absent":  # "resolution of the edema and the small effusion"
        own_words |= MODIFIERS
    return item.in_or_list or not item.roles & own_words
