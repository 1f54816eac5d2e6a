"""A candidate: one classifier that a run trains, and that validation may choose."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from monai_siaug import paths
from monai_siaug.params.encoders import EncoderChoice, Kind

ENSEMBLE = "ensemble"


@dataclass(frozen=True)
class Pretraining:
    name: str
    encoder: EncoderChoice
    method: str

    @property
    def folder(self) -> Path:
        return paths.ENCODERS / self.name

    @property
    def called(self) -> tuple[str, ...]:
        """What a command line may name it by."""
        return self.name, self.method


@dataclass(frozen=True)
class Candidate:
    name: str
    encoder: EncoderChoice
    start: Pretraining | Literal["imagenet", "scratch", "teachers"]
    recipe: Kind | Literal["distil"]
    probe: Candidate | None = None  # whose head the paper's fine-tune starts from

    @property
    def folder(self) -> Path:
        return paths.candidate(self.name)

    @property
    def file(self) -> Path:
        return self.folder / "model.pt"

    @property
    def called(self) -> tuple[str, ...]:
        return self.name, *(self.start.called if isinstance(self.start, Pretraining) else [self.start])

    @property
    def folder_names(self) -> list[str]:
        return [self.name, self.start.name] if isinstance(self.start, Pretraining) else [self.name]

    @property
    def trains_encoder(self) -> bool:
        return self.recipe not in ("frozen", "probe")
