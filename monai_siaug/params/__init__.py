"""The schema of params.yaml, checked before any work starts."""

from pathlib import Path
from typing import Any, Self

from pydantic import (
    ValidationError,
)
from ruamel.yaml import YAML, YAMLError

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params.data import Data, Split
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
from monai_siaug.params.training import Distil, Finetune, Model, Pretrain, Probe, Runtime, Studies


class Training(Section):
    """The sections that the training bundles read."""

    seed: Natural = 0
    model: Model = Model()
    pretrain: Pretrain = Pretrain()
    probe: Probe = Probe()
    finetune: Finetune = Finetune()
    distil: Distil = Distil()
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

    def candidates(self) -> list[str]:
        """The classifiers that these settings produce."""
        pretrained = [f"{job}-{method}" for method in self.pretrain.methods for job in ("probe", "finetune")]
        baselines = [f"baseline-{start}" for start in self.finetune.baselines]
        return pretrained + baselines + ([paths.DISTILLED.name] if self.distil.epochs else [])

    def teachers(self) -> list[str]:
        return [name for name in self.candidates() if name.startswith(("finetune-", "baseline-"))]


class Params(Training):
    data: Data
    labels: Labels = Labels()
    split: Split = Split()
    evaluate: Evaluate = Evaluate()
    export: Export = Export()
    gate: Gate = Gate()
    studies: Studies = Studies()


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
