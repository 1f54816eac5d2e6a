"""A drawn report for a drawn chest. Like real ones, some hedge, overlook a finding or were never written."""

import re
import textwrap
from collections.abc import Collection
from random import Random
from typing import NamedTuple

_UNWRITTEN, _OVERLOOKED, _HEDGED, _SUSPECTED_WRONGLY, _DENIED = 0.02, 0.04, 0.1, 0.02, 0.6


class _Wordings(NamedTuple):
    """(a|b) is drawn. No side is named, since the picture's is not known here."""

    present: tuple[str, ...]
    hedged: tuple[str, ...]
    absent: tuple[str, ...]


_WORDINGS = {
    "Cardiomegaly": _Wordings(
        ("The heart is (moderately|markedly) enlarged", "(Stable|Moderate) cardiomegaly", "Enlarged heart"),
        ("The heart may be enlarged", "Possible cardiomegaly"),
        ("Heart size is (normal|within normal limits)", "The heart is not enlarged", "No cardiomegaly"),
    ),
    "Consolidation": _Wordings(
        ("There is (patchy|dense) consolidation in the upper zone", "No change in the lobar consolidation"),
        ("Early consolidation cannot be excluded", "Haziness that may represent consolidation"),
        ("No (focal|lobar) consolidation", "The earlier consolidation has resolved", "Consolidation: none"),
    ),
    "Mass": _Wordings(
        ("A (3|4|5) cm mass is seen in the upper zone", "(Rounded|Well-defined) lung mass, unchanged"),
        ("Rounded density, suspicious for a mass", "Questionable mass"),
        ("No (nodule or mass|suspicious mass)", "A mass is not seen"),
    ),
    "Pleural Effusion": _Wordings(
        ("(Moderate|Large) pleural effusion", "No pneumothorax, but there is a (new|persistent) effusion"),
        ("There may be a small effusion", "Blunted costophrenic angle, ?effusion"),
        ("No (pleural effusion or pneumothorax|effusion)", "The pleural spaces are clear"),
    ),
}
_ASIDES = ("The bones are intact", "Normal mediastinal contours", "The trachea is central", "No pneumothorax")
_QUESTIONS = (
    "Cough",
    "Rule out (pneumonia|a mass|effusion)",
    "Short of breath, ?effusion",
    "History of edema",
)
_NOTES = ("", "Report to follow.", "Imported for comparison, not reported.")


def draw_report(findings: Collection[str], random: Random) -> str:
    def drawn(wordings: tuple[str, ...]) -> str:
        return re.sub(
            r"\((.*?)\)", lambda choice: random.choice(choice[1].split("|")), random.choice(wordings)
        )

    if random.random() < _UNWRITTEN:
        return random.choice(_NOTES)
    seen, unseen = [], [drawn(_ASIDES)]
    for finding, wordings in _WORDINGS.items():
        if finding in findings and random.random() > _OVERLOOKED:
            seen.append(drawn(wordings.hedged if random.random() < _HEDGED else wordings.present))
        elif random.random() < _SUSPECTED_WRONGLY:
            seen.append(drawn(wordings.hedged))
        elif random.random() < _DENIED:
            unseen.append(drawn(wordings.absent))
    body = random.sample(seen + unseen, len(seen + unseen))
    summary = seen or [drawn(("No acute (abnormality|cardiopulmonary process)", "Normal chest"))]
    prose, question = ". ".join(body) + ".", drawn(_QUESTIONS)
    numbered = "\n".join(f"{number}. {line}." for number, line in enumerate(summary, 1))
    sectioned = f"INDICATION: {question}.\n\nFINDINGS: {textwrap.fill(prose, 70)}\n\nIMPRESSION:\n{numbered}"
    british = f"Clinical details: {question}.\nReport: {prose}\nConclusion: {summary[0]}."
    return random.choice([sectioned, sectioned.upper(), british, "\n".join(dict.fromkeys(body + summary))])
