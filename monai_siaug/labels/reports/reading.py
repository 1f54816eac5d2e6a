"""One report: its language, the sentences that describe the picture, and its call for each finding."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from monai_siaug.labels.reports.phrases import words_of
from monai_siaug.labels.reports.sentences import split_sentences
from monai_siaug.labels.reports.statement import ABSENT, PRESENT, UNCERTAIN, Statement, read_sentence
from monai_siaug.labels.reports.vocabulary import OTHER, Language, Vocabulary
from monai_siaug.labels.spelling import NO_FINDING

# The least share of a report's words that must be known. A user's own language lists far fewer words.
_KNOWN_IN_ENGLISH, _KNOWN_IN_OTHERS = 0.5, 0.1
_KNOWN_BESIDE_FOREIGN = 0.7
_STRENGTH = {ABSENT: 0, UNCERTAIN: 1, PRESENT: 2}


class Reading(NamedTuple):
    outcome: str  # "read", "silent" (says nothing of the picture) or "foreign"
    language: Language
    words: int
    calls: dict[str, tuple[int, str]]  # each finding that is mentioned: its call, and the sentence


class _Parsed(NamedTuple):
    statement: Statement
    words: int
    known: int
    has_foreign_word: bool


class Reader:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._parse = lru_cache(1 << 16)(_parse)  # radiologists repeat their sentences

    def __call__(self, cells: Iterable[tuple[str, str]]) -> Reading:
        """`cells` are the report's texts, each after the kind of section that its column is, if any."""
        cells = [(section, text) for section, text in cells if text]
        language = self._language(text for _, text in cells)
        said = [each for section, text in cells for each in self._described(text, section, language)]
        words = sum(each.words for *_, each in said)
        if self._is_foreign([each for *_, each in said], language):
            return Reading("foreign", language, words, {})
        calls = _strongest(said, language)
        statements = [each.statement for *_, each in said]
        is_described = any(each.describes for each in statements)
        if not calls and (not is_described or any(each.not_read for each in statements)):
            return Reading("silent", language, words, {})
        abnormal = [text for name, (call, text) in calls.items() if call and name not in language.devices]
        reassuring = [text for _, text, each in said if each.statement.reassures]
        if abnormal:
            calls[NO_FINDING] = ABSENT, abnormal[0]
        elif reassuring and set(self._vocabulary[0].findings) <= set(language.findings):
            calls[NO_FINDING] = PRESENT, reassuring[-1]
        calls.pop(OTHER, None)
        return Reading("read", language, words, calls)

    def _is_foreign(self, sentences: list[_Parsed], language: Language) -> bool:
        least = _KNOWN_IN_ENGLISH if language is self._vocabulary[0] else _KNOWN_IN_OTHERS
        if marked := [each for each in sentences if each.has_foreign_word]:
            # The word may be a doctor's name, but "pas de pneumothorax" must never count as a pneumothorax.
            if any(each.statement.calls and 3 * each.known <= 2 * each.words for each in marked):
                return True
            least = _KNOWN_BESIDE_FOREIGN
        return sum(each.known for each in sentences) < least * sum(each.words for each in sentences)

    def _language(self, texts: Iterable[str]) -> Language:
        if len(self._vocabulary) == 1:
            return self._vocabulary[0]
        words = [word for word in words_of("\n".join(texts)) if word.isalpha()]
        fitting = [each for each in self._vocabulary if each.foreign.isdisjoint(words)] or self._vocabulary
        return max(fitting, key=lambda language: sum(word in language.known for word in words))

    def _described(self, text: str, section: str, language: Language) -> Iterator[tuple[str, str, _Parsed]]:
        """The sentences outside the history and the other sections that are not about this picture."""
        sentences = split_sentences(text, language)
        last = {sentence.heading: position for position, sentence in enumerate(sentences)}
        findings_at, impression_at = last.get("findings", -1), last.get("impression", -1)
        first_findings = next((n for n, each in enumerate(sentences) if each.heading == "findings"), -1)
        is_first = False
        for position, sentence in enumerate(sentences):
            if sentence.heading:
                section, is_first = sentence.heading, True
                continue
            parsed = self._parse(sentence.text, language)
            if section in ("history", "other"):
                # The findings often have no heading of their own, so the end of a history must be guessed.
                signs = sentence.breaks + parsed.statement.observes
                if section == "other":
                    is_over = not is_first or parsed.statement.observes
                else:
                    is_over = not is_first and signs > (position < impression_at)
                is_first = False
                if position < findings_at or not is_over:
                    continue
                section = "findings"
            if section or position > first_findings or parsed.statement.observes:
                yield section, sentence.text, parsed


def _parse(sentence: str, language: Language) -> _Parsed:
    words, known = words_of(sentence), language.known
    unknown = [word for word in words if word not in known and word.isalpha()]
    count = sum(map(str.isalpha, words))
    has_foreign_word = not language.foreign.isdisjoint(unknown)
    if unknown:
        words = [word if word in known else language.respell(word) for word in words]
    return _Parsed(read_sentence(words, language), count, count - len(unknown), has_foreign_word)


def _strongest(said: list[tuple[str, str, _Parsed]], language: Language) -> dict[str, tuple[int, str]]:
    """Present outranks uncertain, and that absent: one lung may have what the other has not.

    "No edema" outranks heart failure, which only suggests it. An addendum outranks them all, since
    it corrects the report.
    """
    best: dict[str, tuple[bool, int, int, str]] = {}
    for section, text, parsed in said:
        for name, call, is_named in parsed.statement.calls:
            ranked = (section == "addendum", _STRENGTH[call] - 2 * (not is_named), call, text)
            if name not in best or ranked[:2] > best[name][:2]:
                best[name] = ranked
    for name, included in language.includes.items():
        if included and (found := [best[each] for each in (name, *included) if each in best]):
            best[name] = max(found, key=lambda ranked: _STRENGTH[ranked[2]])
    return {name: (call, text) for name, (_, _, call, text) in best.items()}
