"""The built-in vocabulary and the user's own, made ready for searching."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path

from monai_siaug.errors import SiaugError
from monai_siaug.labels.reports.phrases import PhraseIndex, forms_of, words_of
from monai_siaug.labels.reports.vocabulary_file import VocabularyFile, read_vocabulary_file
from monai_siaug.labels.spelling import NO_FINDING, Speller
from monai_siaug.params.labels import Labels

ENGLISH = Path(__file__).with_name("english.yaml")
MAX_WORDINGS = 200_000
OTHER = ""  # an abnormality that has no column, but rules out No Finding

_PUNCTUATION = {",": "comma", ";": "stop", ":": "colon", "=": "colon", "-": "dash", "\u2013": "dash"}
_PUNCTUATION |= {"\u2014": "dash", "/": "or"}


@dataclass(frozen=True, slots=True)
class Meaning:
    """All that one phrase stands for. The tuples hold names of findings."""

    role: str = ""  # a kind of word, or the effect of a cue
    direction: str = ""  # of a cue
    findings: tuple[str, ...] = ()
    part_of: tuple[str, ...] = ()
    state_of: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    vetoes: tuple[str, ...] = ()


def _added(new: Meaning, words: tuple[str, ...], earlier: PhraseIndex) -> Meaning:
    """A new finding takes nothing from the old ones: a rib fracture is still a fracture."""
    inside = [meaning for _, _, meaning in earlier.find(words)]
    if not inside:
        return new
    keys = ("findings", "part_of", "state_of", "doubts", "vetoes")
    joined = {key: tuple({name: 1 for each in (*inside, new) for name in getattr(each, key)}) for key in keys}
    joined["findings"] = tuple(name for name in joined["findings"] if name not in joined["vetoes"])
    if len(inside) > 1:  # its own words have used up the states and sites in it
        joined |= {"state_of": new.state_of, "vetoes": new.vetoes}
    return Meaning("part" if inside[-1].role == "part" and not new.findings else "", "", **joined)


class Language:
    """The files of one language, merged."""

    def __init__(self, files: list[VocabularyFile], spell: Speller) -> None:
        self.name = files[0].language
        self.includes: dict[str, list[str]] = defaultdict(list)
        self.devices: set[str] = set()
        self.descriptive: set[str] = set()
        self.headings: dict[tuple[str, ...], str] = {}
        self._wordings = 0
        self._endings = ["", *(ending for file in files for ending in file.endings)]
        meanings: dict[tuple[str, ...], Meaning] = {
            (sign,): Meaning(role) for sign, role in _PUNCTUATION.items()
        }
        for file in files:
            earlier = PhraseIndex(meanings)
            for words, meaning in self._meanings(file, spell).items():
                meanings[words] = meaning if meaning.role else _added(meaning, words, earlier)
            for section, phrases in file.headings.items():
                self.headings |= dict.fromkeys(self._forms(phrases), section)
        self.phrases = PhraseIndex(meanings)
        self.findings = list(self.includes)
        self.columns = {"".join(words) for file in files for words in self._forms(file.columns)}

        def listed(key: str) -> set[str]:
            return {word for file in files for word in words_of(getattr(file, key))}

        self.abbreviations = listed("abbreviations")
        self.never_last, self.never_first = listed("never_last") | {",", ":", "/"}, listed("never_first")
        self.known = {word for words in [*meanings, *self.headings] for word in words}
        self.known |= listed("common") | self.abbreviations | self.never_last | self.never_first
        others = [set(words_of(words)) for file in [_english(), *files] for words in file.foreign.values()]
        if files[0] is not _english():  # one of these rows may be the language itself
            others = [words for words in others if not words & self.known]
        self.foreign = set().union(*others) - self.known
        self._misspelt = [word.casefold() for file in files for word in file.often_misspelt]
        self.respell = lru_cache(1 << 16)(self._respell)

    def _respell(self, word: str) -> str:
        close = get_close_matches(word, self._misspelt, 1, 0.87) if 7 <= len(word) <= 30 else []
        return close[0] if close else word

    def _forms(self, phrases: list[str], inflected: bool = False) -> Iterator[tuple[str, ...]]:
        endings = self._endings if inflected else [""]
        for phrase in phrases:
            forms = forms_of(phrase)
            self._wordings += len(forms) * len(endings)
            if self._wordings > MAX_WORDINGS:
                raise SiaugError(f"its phrases have more than {MAX_WORDINGS:,} wordings in all.")
            yield from ((*words[:-1], words[-1] + ending) for words in forms for ending in endings)

    def _meanings(self, file: VocabularyFile, spell: Speller) -> dict[tuple[str, ...], Meaning]:
        fields: dict[tuple[str, ...], dict] = defaultdict(dict)

        def note(phrases: list[str], name: str, *keys: str) -> None:
            for words in self._forms(phrases, inflected=True):
                for key in keys:
                    fields[words][key] = (*fields[words].get(key, ()), name)

        for given, finding in file.findings.items():
            if (name := spell(given)) == NO_FINDING:
                raise SiaugError(f"{NO_FINDING} follows from the others. Put its phrases in words.normal.")
            if name not in self.includes and not (finding.phrases or finding.includes or finding.states):
                raise SiaugError(f"findings.{given} needs phrases.")
            self.includes[name] += map(spell, finding.includes)
            self.devices |= {name} if finding.device else set()
            self.descriptive |= {name} if finding.descriptive else set()
            note(finding.phrases, name, "findings")
            note(finding.doubtful, name, "findings", "doubts")
            note(finding.parts, name, "part_of")
            note(finding.states, name, "state_of")
            note(finding.doubtful_states, name, "state_of", "doubts")
            note(finding.unless_near, name, "vetoes")
        if missing := {name for names in self.includes.values() for name in names} - set(self.includes):
            raise SiaugError(f"`includes` names '{min(missing)}', which is not a finding.")
        note(file.other_abnormalities, OTHER, "findings")
        for role, phrases in file.words.items():
            for words in self._forms(phrases, inflected=role in ("part", "ignore")):
                fields[words]["role"] = role
        for effect, cues in file.cues.items():
            for direction, phrases in cues.items():
                for words in self._forms(phrases):
                    fields[words] |= {"role": effect, "direction": direction}
        return {words: Meaning(**given) for words, given in fields.items()}


Vocabulary = list[Language]  # English comes first


@cache
def _english() -> VocabularyFile:
    return read_vocabulary_file(ENGLISH)[0]


def load_vocabulary(own: Path | None = None) -> Vocabulary:
    try:
        languages: dict[str, list[VocabularyFile]] = defaultdict(list)
        for file in [_english(), *(read_vocabulary_file(own) if own else [])]:
            languages[file.language.casefold()].append(file)
        spell = Speller(Labels())
        return [Language(files, spell) for files in languages.values()]
    except SiaugError as error:
        raise SiaugError(f"The vocabulary {own or ENGLISH} cannot be used: {error}") from None
