"""What a vocabulary file may hold. english.yaml explains each key."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from monai_siaug.errors import SiaugError

MAX_BYTES = 200_000
MAX_DEPTH = 6

Phrases = list[Annotated[str, StringConstraints(max_length=1000)]]
Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"\w", max_length=100)]
Effect = Literal[
    "absent", "negated", "normal", "resolved", "removed", "uncertain", "asked", "unstated", "present"
]
Direction = Literal["before", "after", "either"]
Role = Literal[
    "normal", "part", "request", "not_read", "ignore", "stop", "opening", "and", "or", "versus", "verb",
    "seen", "unchanged", "detail", "weak_detail", "pronoun", "denial", "adjective", "example", "other_side",
]  # fmt: skip
Section = Literal["findings", "impression", "addendum", "history", "other"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Finding(_Strict):
    phrases: Phrases = []
    doubtful: Phrases = []
    parts: Phrases = []
    states: Phrases = []
    doubtful_states: Phrases = []
    unless_near: Phrases = []
    includes: list[Name] = []
    device: bool = False
    descriptive: bool = False


class VocabularyFile(_Strict):
    language: Name = "English"
    findings: dict[Name, Finding] = Field({}, max_length=200)
    other_abnormalities: Phrases = []
    cues: dict[Effect, dict[Direction, Phrases]] = {}
    words: dict[Role, Phrases] = {}
    headings: dict[Section, Phrases] = {}
    columns: Phrases = []
    endings: list[Name] = Field([], max_length=20)
    often_misspelt: list[Name] = Field([], max_length=50)
    abbreviations: str = ""
    never_last: str = ""
    never_first: str = ""
    common: str = ""
    foreign: dict[Name, str] = {}


def read_vocabulary_file(path: Path) -> list[VocabularyFile]:
    """One file may hold several languages, with a line of `---` between them."""
    if not path.is_file():
        raise SiaugError("there is no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise SiaugError(f"it is larger than {MAX_BYTES // 1000} kB.")
    try:
        # The base loader keeps `no` and `0` as text. Aliases can multiply a small file without end.
        depth = 0
        for event in YAML(typ="base").parse(path.read_bytes()):
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
            if isinstance(event, AliasEvent) or depth > MAX_DEPTH:
                raise SiaugError("it has YAML aliases (*name) or deeply nested lists. Write the phrases out.")
        documents = [document for document in YAML(typ="base").load_all(path.read_bytes()) if document]
        return [VocabularyFile.model_validate(document) for document in documents]
    except (YAMLError, TypeError) as error:
        raise SiaugError(f"it is not YAML in UTF-8: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise SiaugError(f"{'.'.join(map(str, first['loc'])) or 'top level'}: {first['msg']}.") from None
