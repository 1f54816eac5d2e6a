"""What one sentence says."""

from typing import NamedTuple

from monai_siaug.labels.reports.items import ALTERNATIVES, NEGATIONS, cut_into_items
from monai_siaug.labels.reports.mentions import Mark, find_marks
from monai_siaug.labels.reports.scope import governing_cues
from monai_siaug.labels.reports.vocabulary import OTHER, Language

PRESENT, ABSENT, UNCERTAIN = 1, 0, -1

# A mention under any other cue, such as "history of", says nothing.
_VALUES = {"": PRESENT, "present": PRESENT, "resolved": ABSENT, "uncertain": UNCERTAIN}
_VALUES |= dict.fromkeys(NEGATIONS, ABSENT)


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


def read_sentence(words: list[str], language: Language) -> Statement:
    marks = _without_request(find_marks(words, language))
    roles = {mark.role for mark in marks}
    calls = []
    if mentions := [mark for mark in marks if mark.findings]:
        effects = governing_cues(cut_into_items(marks, len(words)), language)
        for mark in mentions:
            for name in mark.findings:
                effect = effects[mark.start]
                if effect == "removed":
                    effect = "absent" if name in language.devices else "present"
                if (value := _VALUES.get(effect)) is not None:
                    is_named = name not in mark.meaning.doubts
                    # "Atelectasis or infection" is too faint a hint of pneumonia, but it is abnormal.
                    is_faint = value == UNCERTAIN and not is_named and bool(roles & ALTERNATIVES)
                    value = UNCERTAIN if value and not is_named else value
                    calls.append(Call(OTHER if is_faint else name, value, is_named))
    denied = {call.finding for call in calls if call.value == ABSENT}
    reassures = "normal" in roles or bool(denied - language.devices)
    observes = "asked" not in roles and (reassures or bool(roles & {"opening", "seen", "subject"}))
    names_part = any(mark.is_part or mark.meaning.vetoes for mark in marks)
    describes = bool(calls) or reassures or (names_part and not roles & {"unchanged", "present", "asked"})
    return Statement(tuple(calls), describes, observes, reassures, "not_read" in roles)


def _without_request(marks: list[Mark]) -> list[Mark]:
    """A sentence such as "Cough and fever, ?pneumonia" is the referrer's, with or without a heading."""
    for mark in marks:
        if mark.findings or mark.start > 3:
            break
        if mark.role == "request":
            return marks if any(each.role in ("verb", "seen", "opening", "normal") for each in marks) else []
    return marks
