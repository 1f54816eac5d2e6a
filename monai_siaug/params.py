"""The schema of params.yaml, checked before any work starts."""

import difflib
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from monai_siaug import paths
from monai_siaug.errors import SiaugError


def _no_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("should be [smallest, largest]")
    return bounds


Number = BeforeValidator(_no_switch)
Count = Annotated[int, Number, Field(ge=1)]
Natural = Annotated[int, Number, Field(ge=0)]
Side = Annotated[int, Number, Field(ge=32, le=1024)]
Positive = Annotated[float, Number, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Number, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Number, Field(gt=0, le=1)]
Unit = Annotated[float, Number, Field(ge=0, le=1)]
Area = Annotated[tuple[Share, Share], AfterValidator(_ascending)]
SetName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]

Uncertain = Literal["one", "zero", "ignore"]
Method = Literal["simsiam", "simclr", "moco", "dino", "dino_local"]
Baseline = Literal["scratch", "imagenet"]
Augmentation = Literal[
    "crop", "distort", "rotate", "cutout", "blur", "noise", "sobel",
    "thin_plate", "motion_blur", "jigsaw", "plasma", "randaugment",
]  # fmt: skip


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                known = difflib.get_close_matches(str(key), cls.model_fields, 1) or cls.model_fields
                raise ValueError(f"unknown key '{key}'; did you mean {' or '.join(known)}?")
        return given


class DataSet(Section):
    role: Literal["train", "pretrain", "external"]
    images: Path
    labels: Path | None = None
    balanced: bool = False
    test_from: date | None = None
    max_unreadable: Unit = 0.1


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


class Labels(Section):
    learn: list[str] = []
    uncertain: Uncertain = "one"
    rename: dict[str, str] = {}


class Split(Section):
    seed: Natural = 0
    validation: Share = 0.1
    test: Share = 0.2
    label_fraction: Share = 1.0

    @model_validator(mode="after")
    def _room_for_training(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave no patients to train on")
        return self


class Model(Section):
    encoder: Literal["resnet18", "resnet50"] = "resnet18"
    imagenet_weights: Path | None = None


class Views(Section):
    augmentations: list[Augmentation] = ["crop", "distort"]
    branches: Literal["one", "both"] = "both"
    crop_area: Area = (0.3, 0.9)
    distortion: Unit = 0.7
    size: Side | None = None


class Pretrain(Section):
    methods: list[Method] = Field(default=["simsiam"], min_length=1)
    start: Literal["random", "imagenet"] = "imagenet"
    epochs: Count = 100
    batch_size: Annotated[Count, Field(ge=2)] = 256
    optimiser: Literal["published", "adamw"] = "published"
    learning_rate: Positive | None = None
    views: Views = Views()
    probes: Natural = 5


class Probe(Section):
    recipe: Literal["l2", "paper"] = "l2"
    epochs: Count = 90


class Finetune(Section):
    recipe: Literal["adamw", "paper"] = "adamw"
    epochs: Count | Literal["auto", "short"] = "auto"
    batch_size: Annotated[Count, Field(ge=2)] = 64
    learning_rate: Positive | None = None
    baselines: list[Baseline] = ["imagenet", "scratch"]

    @property
    def as_in_paper(self) -> bool:
        return self.recipe == "paper"


class Distil(Section):
    epochs: Natural = 0


class Evaluate(Section):
    resamples: Annotated[Count, Field(ge=100, le=100_000)] = 1000


class Export(Section):
    target_sensitivity: Share | None = None
    int8: bool = False


class Gate(Section):
    min_auroc: Unit = 0.7
    max_parity_error: Positive = 1e-3


class Studies(Section):
    """The paper's lists."""

    augmentations: list[Augmentation] = ["crop", "distort", "rotate", "cutout", "blur", "noise", "sobel"]
    crop_areas: list[Area] = [(0.2, 0.5), (0.4, 0.6), (0.5, 1), (0.8, 1), (0.2, 1), (0.3, 0.9)]
    distortions: list[Unit] = [0.2, 0.4, 0.7]
    third: list[Augmentation] = [
        "rotate", "cutout", "blur", "noise", "sobel", "thin_plate", "motion_blur", "jigsaw", "plasma",
    ]  # fmt: skip
    transfer_pairs: list[tuple[Augmentation, Augmentation]] = [
        ("distort", "sobel"), ("rotate", "distort"), ("rotate", "sobel"),
        ("crop", "noise"), ("sobel", "crop"),
    ]  # fmt: skip
    label_shares: list[Share] = Field(default=[0.01, 0.1, 0.125, 0.25, 0.5, 1.0], min_length=1)
    methods: list[Method] = Field(default=["simsiam", "simclr", "moco", "dino", "dino_local"], min_length=1)
    baselines: list[Baseline] = ["scratch", "imagenet"]
    site_epochs: dict[SetName, Count] = {}


class Runtime(Section):
    processes: Count | Literal["auto"] = "auto"
    precision: Literal["auto", "bf16", "float32"] = "auto"
    compile: bool | Literal["auto"] = "auto"
    deterministic: bool = False
    pixels: Literal["auto", "resident", "stream"] = "auto"
    checkpoint_seconds: NonNegative = 120
    loggers: list[Literal["dvclive", "tensorboard"]] = ["dvclive"]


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
