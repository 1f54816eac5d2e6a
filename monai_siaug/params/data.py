"""The `data` and `split` sections."""

from datetime import date
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from monai_siaug.params.fields import Natural, Section, SetName, Share, Side, Unit

Tables = Path | list[Path] | None


class DataSet(Section):
    role: Literal["train", "pretrain", "external"]
    images: Path
    labels: Tables = None
    reports: Tables = None
    weak_labels: Tables = None
    balanced: bool = False
    test_from: date | None = None
    max_unreadable: Unit = 0.1

    def tables(self, key: Literal["labels", "reports", "weak_labels"]) -> list[Path]:
        """The paths given under `key`, whether as one or as a list."""
        given = getattr(self, key) or []
        return [path.expanduser() for path in (given if isinstance(given, list) else [given])]


class Data(Section):
    size: Side = 224
    phantoms: Natural = 0
    sets: dict[SetName, DataSet]

    @model_validator(mode="after")
    def _one_training_set(self) -> Self:
        if sum(entry.role == "train" for entry in self.sets.values()) != 1:
            raise ValueError("exactly one of sets needs the role 'train'")
        return self

    def named(self, role: str) -> list[str]:
        return [name for name, entry in self.sets.items() if entry.role == role]


class Split(Section):
    seed: Natural = 0
    validation: Share = 0.1
    test: Share = 0.2
    reserve: Unit | None = None
    label_fraction: Share = 1.0

    @model_validator(mode="after")
    def _room_for_training(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave no patients to train on")
        return self
