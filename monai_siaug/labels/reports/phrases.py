"""Text as words, and finding a vocabulary's phrases among them.

A phrase is never a regular expression, so no vocabulary can make the search slow.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from monai_siaug.errors import SiaugError

MAX_WORDS = 12
MAX_FORMS = 20_000

# Chinese and Japanese have no spaces, so each character is a word. A hyphen inside a word is a space.
_WORD = re.compile(
    r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+|\d+(?:[.,/:]\d+)*|[,;:=?/+\[\]☐☑☒]|(?<!\w)[-\u2013\u2014]|-(?!\w)"
)
_ACCENT = re.compile(r"[\u0300-\u036f'\u2019\u00ad\u200b]")  # with apostrophes and invisible breaks


def words_of(text: str) -> list[str]:
    """Words, numbers and the punctuation that matters, without letter case or accents."""
    if not text.isascii() or "'" in text:
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return _WORD.findall(text.casefold().replace("(-)", "☐"))


def forms_of(phrase: str) -> list[tuple[str, ...]]:
    """Every wording that a phrase such as `(pleural|) effusion` stands for."""
    malformed = SiaugError(f"'{phrase}' is not plain words with choices such as (left|right|).")
    forms = [""]
    groups: list[tuple[list[str], list[str]]] = []  # of each open bracket: what precedes it, its choices
    for piece in re.split(r"([()|])", phrase):
        if re.search(r"[*\\^$]", piece) or (piece in (")", "|") and not groups):
            raise malformed
        if piece == "(":
            groups.append((forms, []))
            forms = [""]
        elif piece in (")", "|"):
            heads, choices = groups[-1]
            choices += forms
            if len(heads) * len(choices) > MAX_FORMS:
                raise SiaugError(f"'{phrase}' has more than {MAX_FORMS:,} wordings.")
            forms = (
                [""] if piece == "|" else [head + choice for head in groups.pop()[0] for choice in choices]
            )
        elif piece:
            forms = [form + piece for form in forms]
    if groups:
        raise malformed
    worded = [tuple(words_of(form)) for form in forms]
    if not all(0 < len(words) <= MAX_WORDS for words in worded):
        raise SiaugError(f"'{phrase}' must have from 1 to {MAX_WORDS} words in every wording.")
    return worded


class PhraseIndex:
    """A trie of words. The key None holds what the words so far mean."""

    def __init__(self, meanings: dict[tuple[str, ...], Any]) -> None:
        self._root: dict = {}
        for words, meaning in meanings.items():
            node = self._root
            for word in words:
                node = node.setdefault(word, {})
            node[None] = meaning

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, int, Any]]:
        """Start, end and meaning of each phrase. The first to start wins, and then the longest."""
        root, count, end = self._root, len(words), 0
        for start, word in enumerate(words):
            if start < end or (node := root.get(word)) is None:
                continue
            position, meaning = start, None
            while node is not None:
                position += 1
                if None in node:
                    end, meaning = position, node[None]
                node = node.get(words[position]) if position < count else None
            if meaning is not None:
                yield start, end, meaning
