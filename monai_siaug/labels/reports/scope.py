"""Which cue governs each mention of a finding.

A cue governs the rest of its item, and the items beside it for as long as they read as one list.
"""

from monai_siaug.labels.reports.items import ALTERNATIVES, MODIFIERS, NEGATIONS, Item, continues_list
from monai_siaug.labels.reports.mentions import Mark
from monai_siaug.labels.reports.vocabulary import Language


def governing_cues(items: list[Item], language: Language) -> dict[int, str]:
    """The cue that governs each mention, by the mention's place in the sentence."""
    effects: dict[int, str] = {}
    backward: dict[int, Mark] = {}
    effect, asserted, is_about_disease = "", False, False
    for number, item in enumerate(items):
        if effect and not continues_list(item, effect, items[number - 1]):
            effect = ""
        places = [mark.start for mark in item.marks if mark.findings]
        for position, mark in enumerate(item.marks):
            if mark.role == "verb" and effect == "absent" and places and effects.get(places[0]) == "":
                effect = ""  # "an opacity without volume loss is concerning for pneumonia"
            elif _looks_back(mark, item, places):
                backward.setdefault(number, mark)
            elif mark.meaning.direction and effect not in ("unstated", "asked"):
                # "An opacity; CT to exclude a mass" raises a doubt, unlike a bare "rule out a mass".
                cue = "uncertain" if mark.role == "asked" and asserted else mark.role
                if not (effect in NEGATIONS and cue == "uncertain"):
                    effect, is_about_disease = cue, False
            if mark.findings:
                if mark.findings[0] not in language.devices:
                    is_about_disease = True
                elif is_about_disease and item.marks[position - 1].role != "or":
                    effect = ""  # "no pneumothorax, tube in the trachea"
                effects[mark.start] = effect
                asserted |= effect in ("", "present")
        _doubt_alternatives(item, effects, language)
        if "colon" in item.roles:
            _answer_template(item, effects)
    _apply_backwards(items, backward, effects, language)
    return effects


def _looks_back(cue: Mark, item: Item, places: list[int]) -> bool:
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


def _doubt_alternatives(item: Item, effects: dict[int, str], language: Language) -> None:
    """In "edema or pneumonia" neither is sure, but "small or moderate effusion" is an effusion."""
    for position, joint in enumerate(item.marks):
        if joint.role not in ALTERNATIVES:
            continue
        before = [mark for mark in item.marks[max(position - 3, 0) : position] if mark.findings][-1:]
        after = [m for m in item.marks[position + 1 : position + 5] if m.findings and m.start < joint.end + 5]
        pair = before + after[:1]
        are_rivals = all(language.descriptive.isdisjoint(mark.findings) for mark in pair)
        if joint.role == "versus" or (before and are_rivals and (before[0].end == joint.start or after)):
            for mark in pair:
                effects[mark.start] = effects[mark.start] or "uncertain"


def _answer_template(item: Item, effects: dict[int, str]) -> None:
    """In "Effusion: none" the finding is a question, and what follows the colon is its answer."""
    colon = next(mark for mark in item.marks if mark.role == "colon")
    keys = [mark for mark in item.marks if mark.findings and mark.start < colon.start]
    answer = [mark for mark in item.marks if mark.start > colon.start]
    is_bare = not any(mark.role in MODIFIERS for mark in item.marks if mark.start < colon.start)
    named = {name for mark in answer for name in mark.findings}
    first = next((mark for mark in answer if mark.role not in ("part", "verb")), None)
    for key in keys:
        if colon.end == item.end or named & set(key.findings) or (named and len(keys) > 1):
            effects[key.start] = "unstated"
        elif is_bare and first and not named and first.role in {*NEGATIONS, "denial", "uncertain"}:
            effects[key.start] = "uncertain" if first.role == "uncertain" else "absent"


def _apply_backwards(
    items: list[Item], cues: dict[int, Mark], effects: dict[int, str], language: Language
) -> None:
    cue, is_list, has_subject = None, False, False
    for number, item in reversed(list(enumerate(items))):
        if number in cues:
            cue, is_list, has_subject = cues[number], False, False
        elif cue and has_subject and _stands_alone(item, cue):
            cue = None
        if cue is None:
            continue
        lead = [mark for mark in item.marks if mark.start < cue.start]
        for mark in (mark for mark in lead if mark.findings):
            applies = cue.role != "removed" or mark.findings[0] in language.devices
            if applies and effects[mark.start] in ("", "present", "uncertain"):
                effects[mark.start] = "absent" if cue.role == "denial" else cue.role
        if number in cues:  # "an effusion, which has resolved" has its subject in an earlier item
            fillers = sum(mark.end - mark.start for mark in lead if mark.role in ("verb", "pronoun"))
            has_subject = fillers < cue.start - item.start
        else:  # and "the effusion, seen yesterday, has resolved" before an aside
            has_subject |= "finding" in item.roles or item.joint != "comma"
        is_list |= item.joint == "and" or bool(item.roles & ALTERNATIVES)
        if has_subject and not (is_list and item.joint in ("comma", "and")):
            cue = None


def _stands_alone(item: Item, cue: Mark) -> bool:
    """Whether an earlier item is a statement of its own, outside the list that a cue ends."""
    is_detailed = cue.role == "uncertain" and "detail" in item.roles
    return is_detailed or bool(item.roles & {"verb", "unchanged", "colon", "subject"})
