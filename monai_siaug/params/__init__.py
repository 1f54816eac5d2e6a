"""The schema of params.yaml, checked before any work starts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import (
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params.candidates import Candidate, Pretraining
from monai_siaug.params.data import Data, Split
from monai_siaug.params.encoders import GREY_RESNETS, EncoderChoice, Model
from monai_siaug.params.evidence import Evaluate, Export, Gate
from monai_siaug.params.fields import Area as Area
from monai_siaug.params.fields import Count as Count
from monai_siaug.params.fields import (
    Natural,
    Section,
)
from monai_siaug.params.fields import NonNegative as NonNegative
from monai_siaug.params.fields import Positive as Positive
from monai_siaug.params.fields import SetName as SetName
from monai_siaug.params.fields import Share as Share
from monai_siaug.params.fields import Side as Side
from monai_siaug.params.fields import Unit as Unit
from monai_siaug.params.labels import Labels
from monai_siaug.params.training import Distil, Finetune, Pretrain, Probe, Runtime, Selection, Studies


class Training(Section):
    """The sections that the training bundles read."""

    seed: Natural = 0
    model: Model = Model()
    pretrain: Pretrain = Pretrain()
    probe: Probe = Probe()
    finetune: Finetune = Finetune()
    distil: Distil = Distil()
    selection: Selection = Selection()
    runtime: Runtime = Runtime()

    @classmethod
    def checked(cls, sections: Any) -> Self:
        try:
            return cls.model_validate(sections)
        except ValidationError as error:
            raise SiaugError("\n  ".join([f"{paths.PARAMS} is not valid:", *_problems(error)])) from None

    def changed(self, **changes: Any) -> Self:
        """A checked copy. A section's changes replace only the keys that they name."""
        return self.checked(_merged(self.model_dump(), changes))

    def for_encoder(self, choice: EncoderChoice) -> Self:
        """The settings that a bundle takes to train this one of the encoders."""
        return self.model_copy(update={"model": self.model.model_copy(update={"encoder": [choice]})})

    @property
    def finetuning(self) -> Finetune:
        """The `finetune` section, with the first encoder's own settings in it."""
        own = self.model.first.model_dump(
            include={"epochs", "batch_size", "learning_rate"}, exclude_none=True
        )
        return self.finetune.model_copy(update=own)

    @property
    def allows_folds(self) -> bool:
        """A student's teachers, and the head that the paper's fine-tune inherits, have seen every fold."""
        return not (self.distil.epochs or self.finetune.as_in_paper)

    def candidates(self) -> list[Candidate]:
        """The classifiers that these settings produce, each after any that it starts from."""
        found: list[Candidate] = []
        for number, choice in enumerate(self.model.encoder, 1):
            ending = f"-{choice.short_name}" if number > 1 else ""
            taken = {name for each in found for name in each.folder_names}
            if any(taken.intersection(each.folder_names) for each in self._candidates_of(choice, ending)):
                ending += f"-{number}"
            found += self._candidates_of(choice, ending)
        if self.distil.epochs:
            found.append(Candidate(paths.DISTILLED.name, self.model.first, "teachers", "distil"))
        return found

    def _candidates_of(self, choice: EncoderChoice, ending: str) -> list[Candidate]:
        return [each for each in self._switched_on(choice, ending) if each.recipe in choice.candidates]

    def _switched_on(self, choice: EncoderChoice, ending: str) -> Iterator[Candidate]:
        if self.probe.frozen:
            yield Candidate(f"frozen{ending}", choice, "imagenet", "frozen")
        for method in self.pretrain.methods:
            pretraining = Pretraining(method + ending, choice, method)
            yield (probe := Candidate(f"probe-{pretraining.name}", choice, pretraining, "probe"))
            probed = probe if "probe" in choice.candidates else None
            yield Candidate(f"finetune-{pretraining.name}", choice, pretraining, "finetune", probed)
        for start in self.finetune.baselines:
            # Other encoders' published weights need not come from ImageNet.
            called = "published" if start == "imagenet" and choice.name not in GREY_RESNETS else start
            yield Candidate(f"baseline-{called}{ending}", choice, start, "baseline")

    def pretrainings(self) -> list[Pretraining]:
        starts = [candidate.start for candidate in self.candidates()]
        return list({start.name: start for start in starts if isinstance(start, Pretraining)}.values())

    def teachers(self) -> list[Candidate]:
        return [each for each in self.candidates() if each.recipe in ("finetune", "baseline")]

    def needs_published_weights(self, choice: EncoderChoice) -> bool:
        starts = [each.start for each in self.candidates() if each.encoder == choice]
        pretrains = any(isinstance(start, Pretraining) for start in starts)
        return "imagenet" in starts or (pretrains and self.pretrain.start == "imagenet")


class Params(Training):
    data: Data
    labels: Labels = Labels()
    split: Split = Split()
    evaluate: Evaluate = Evaluate()
    export: Export = Export()
    gate: Gate = Gate()
    studies: Studies = Studies()

    @model_validator(mode="after")
    def _something_to_train(self) -> Self:
        if not (self.teachers() if self.distil.epochs else self.candidates()):
            raise ValueError(
                "there is nothing to train or distil; fill pretrain.methods or finetune.baselines"
            )
        if self.selection.folds not in (0, "auto") and not self.allows_folds:
            raise ValueError("distilling and the paper's fine-tune need selection.folds to be 0 or auto")
        return self


def _merged(values: Any, changes: Any) -> Any:
    if isinstance(values, dict) and isinstance(changes, dict):
        return values | {key: _merged(values.get(key), change) for key, change in changes.items()}
    return changes


def _problems(error: ValidationError) -> list[str]:
    problems = []
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"]) or "top level"
        found = "" if isinstance(problem["input"], dict) else f" (found {problem['input']!r})"
        problems.append(f"{key}: {problem['msg'].removeprefix('Value error, ')}{found}")
    return problems


def load_params(path: Path = paths.PARAMS) -> Params:
    if not path.is_file():
        raise SiaugError(f"There is no {path} here. Run this in a workspace; `siaug init DIR` makes one.")
    try:
        return Params.checked(YAML(typ="safe").load(path))
    except YAMLError as error:
        raise SiaugError(f"{path} is not valid YAML: {error}") from None
