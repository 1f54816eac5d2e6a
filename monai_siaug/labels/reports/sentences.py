"""A report's text as headings and sentences."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from monai_siaug.labels.reports.phrases import words_of
from monai_siaug.labels.reports.vocabulary import Language

# How HL7, Excel, HTML, RTF and JSON exports spell a line break.
_LINE_BREAK = re.compile(
    r"(?:_x000D_|\r|\\r)?(?:\n|\\n)|_x000D_|[\r\v\f\u2028]|~(?!\s?\d)"
    r"|\\\.br\\|\\par\b|</?(?:br|p|div|li|tr) ?/?>",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w{1,8};")
_TAG = re.compile(r"</?[a-zA-Z][^<>\n]{0,200}>")
_LEADER = re.compile(r"\.{3,}|[…|]")
_BULLET = re.compile(r"\s*(?:[-*•·>#]+|\(?\d\d?[.)](?!\d))\s*")
# A full stop that is no decimal point, a question mark before a new sentence, or the number of a list item.
_END = re.compile(r"\.(?!(?<=[\d ]\.)\d)|[!。•]|(?<=\w\?)\s(?=\s*\w+\s+\w)|\s\(?(?:\d\d?|[a-e])\)\s")
_HEADING_END = re.compile(r"[:\uff1a]|\s[-\u2013\u2014]+\s")
_WRAPPED_AT = 30  # no narrower line is wrapped text
_LONGEST_HEADING = 6


class Sentence(NamedTuple):
    text: str
    heading: str = ""  # the kind of section that this heads, if it is a heading
    breaks: int = 0  # 1 at the start of a line, 2 at the start of a paragraph


def split_sentences(text: str, language: Language) -> list[Sentence]:
    text = _TAG.sub(" ", _LINE_BREAK.sub("\n", _ENTITY.sub(lambda match: html.unescape(match[0]), text)))
    text = _LEADER.sub(" - ", text)
    sentences = []
    for breaks, line in _unwrapped(text.split("\n"), language):
        for piece in _pieces(line, language):
            for heading, part in _headed(piece, language):
                if part.strip(" \t.*_:-"):
                    sentences.append(Sentence(part.strip(), heading, breaks))
                    breaks = 0
    return sentences


def _unwrapped(lines: list[str], language: Language) -> Iterator[tuple[int, str]]:
    """Some systems wrap sentences over lines, and some writers end them with a line break alone."""
    has_stops = any(line.rstrip().endswith(".") for line in lines)
    joined: list[str] = []
    breaks = 2
    for line in map(str.strip, [*lines, ""]):
        bullet = _BULLET.match(line)
        if joined and bullet and _opens_list(joined[0], language):
            joined[-1] += "," * (len(joined) > 1)
        elif joined and (not line or bullet or not _wraps(joined, line, has_stops, language)):
            yield breaks, " ".join(joined)
            joined, breaks = [], 1
        if line:
            joined.append(line[bullet.end() :] if bullet else line)
        else:
            breaks = 2


def _opens_list(line: str, language: Language) -> bool:
    """As "No evidence of:" does, above its bullets."""
    return line.endswith(":") and ["", *words_of(line[-30:-1])][-1] in language.never_last


def _wraps(lines: list[str], following: str, has_stops: bool, language: Language) -> bool:
    line = lines[-1]
    if line.endswith("."):
        return False
    *_, before_last, last = ["", "", *words_of(line[-30:])]
    first = [*words_of(following[:30]), ""][0]
    is_key = ":" in following[:30].partition(".")[0]
    if _heading(line, language) or _heading(following.split(":")[0], language):
        return False
    is_answer = before_last in (":", "-")  # "Pneumothorax: no"
    if (last in language.never_last and not is_key and not is_answer) or first in language.never_first:
        return True
    if is_key:
        return False
    if following[0].islower() and not lines[0][:100].islower():
        return True
    return has_stops and len(line) >= _WRAPPED_AT and not following[:2].istitle()


def _pieces(line: str, language: Language) -> Iterator[str]:
    start = 0
    for stop in _END.finditer(line):
        before = line[max(stop.start() - 12, 0) : stop.start()].rpartition(" ")[2]
        if stop.group() != "." or before.casefold().lstrip("(") not in language.abbreviations:
            yield line[start : stop.end()]
            start = stop.end()
    yield line[start:]


def _heading(text: str, language: Language) -> str:
    return language.headings.get(_heading_words(text), "")


def _heading_words(text: str) -> tuple[str, ...]:
    return tuple(filter(str.isalpha, words_of(text.replace("(s)", "")))) if len(text) <= 60 else ()


def _starts_like_history(text: str, language: Language) -> bool:
    """Referral forms word this heading in endless ways, such as "Clinical information provided"."""
    words = _heading_words(text)[:_LONGEST_HEADING]
    return any(language.headings.get(words[:count]) == "history" for count in range(1, len(words)))


def _headed(sentence: str, language: Language) -> Iterator[tuple[str, str]]:
    """Cut at headings. One that starts in mid-sentence must start with a capital."""
    start = 0
    for end in _HEADING_END.finditer(sentence):
        window = max(start, end.start() - 60)
        words = list(re.finditer(r"[^\W\d_]+", sentence[window : end.start()]))
        for word in words[-_LONGEST_HEADING:]:
            at = window + word.start()
            may_start = word is words[0] or (word.group()[0].isupper() and end.group() == ":")
            if may_start and (kind := _heading(sentence[at : end.start()], language)):
                yield "", sentence[start:at]
                yield kind, sentence[at : end.end()]
                start = end.end()
                break
        else:
            if window == 0 and end.group() == ":" and _starts_like_history(sentence[: end.start()], language):
                yield "history", sentence[: end.end()]
                start = end.end()
    yield _heading(sentence, language) if start == 0 and "." not in sentence else "", sentence[start:]
