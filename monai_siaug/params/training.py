"""The sections that training and the studies read."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from monai_siaug.catalogue import Catalogue
from monai_siaug.params.fields import (
    Area,
    Count,
    Epochs,
    Natural,
    NonNegative,
    Positive,
    Section,
    SetName,
    Share,
    Side,
    Unit,
)


def _one_of(package: str) -> AfterValidator:
    names = Catalogue(f"{__package__.rpartition('.')[0]}.{package}").names

    def known(name: str) -> str:
        if name not in names:
            raise ValueError(f"should be one of {', '.join(names)}")
        return name

    return AfterValidator(known)


Method = Annotated[str, _one_of("methods")]
Augmentation = Annotated[str, _one_of("augment.kinds")]
Baseline = Literal["scratch", "imagenet"]


class Views(Section):
    augmentations: list[Augmentation] = ["crop", "distort"]
    branches: Literal["one", "both"] = "both"
    crop_area: Area = (0.3, 0.9)
    distortion: Unit = 0.7
    size: Side | None = None


class Pretrain(Section):
    methods: list[Method] = ["simsiam"]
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
    frozen: bool = False


class Finetune(Section):
    recipe: Literal["adamw", "paper"] = "adamw"
    epochs: Epochs = "auto"
    batch_size: Annotated[Count, Field(ge=2)] = 64
    learning_rate: Positive | None = None
    baselines: list[Baseline] = ["imagenet", "scratch"]

    @property
    def as_in_paper(self) -> bool:
        return self.recipe == "paper"


class Distil(Section):
    epochs: Natural = 0


class Selection(Section):
    ensemble: bool = False
    folds: Literal["auto", 0] | Annotated[Count, Field(ge=2, le=10)] = 0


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
