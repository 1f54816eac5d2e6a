"""Supervised training of the whole classifier: fine-tuning, and the baselines from other starts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from monai_siaug.augment.views import LabelledViews
from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.files import save_classifier
from monai_siaug.classifiers.loss import known_label_loss
from monai_siaug.encoders.encoder import Encoder
from monai_siaug.encoders.torch_files import snapshot
from monai_siaug.methods.base.momentum import MomentumCopy
from monai_siaug.params.recipe import Recipe, layer_wise
from monai_siaug.params.training import Finetune
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.metrics import require_support, well_supported
from monai_siaug.training.folds import Folds
from monai_siaug.training.inference import auroc_on
from monai_siaug.training.initial_weights import is_pretrained, prior_odds, record_seen
from monai_siaug.training.trainer import ResumableTrainer

VALIDATIONS_PER_RUN = 20
AVERAGED_SHARE_OF_RUN = 0.2


def finetuning_recipe(settings: Finetune, start: Path | str, encoder: Encoder) -> Recipe:
    """A baseline has further to go than an encoder that has seen X-rays, so it gets a higher rate."""
    if settings.as_in_paper:
        recipe = Recipe("sgd", 1e-5 if is_pretrained(start) else 0.1, weight_decay=1e-4)
    elif encoder.blocks and start != "scratch":
        recipe = layer_wise(encoder.last_blocks_rate)
    else:
        recipe = Recipe("adamw", 3e-4 if is_pretrained(start) else 1e-3, weight_decay=0.05, warm_up=0.1)
    return replace(recipe, learning_rate=settings.learning_rate or recipe.learning_rate)


def finetuning_epochs(settings: Finetune, images: int) -> int:
    """With `auto`, fewer labels get more epochs: 22 for 700 images, 10 for 7,000, 5 from 50,000 up."""
    if isinstance(settings.epochs, int):
        return settings.epochs
    scale, least = {"auto": (200, 5), "short": (140, 5), "brief": (75, 2)}[settings.epochs]
    return max(least, round(scale / images ** (1 / 3)))


def finetuning_views(settings: Finetune, start: Path | str, encoder: Encoder) -> LabelledViews:
    """Mixing slows the overfitting of a pretrained ResNet. It only holds back a brief, layer-wise run."""
    mixes = is_pretrained(start) and not encoder.blocks
    return LabelledViews(settings.as_in_paper, mixing=0.5 if mixes else 0)


class Supervised(nn.Module):
    """The classifier with its loss. Only the paper's fine-tune freezes batch norm; a baseline never does."""

    positive_weight: Tensor

    def __init__(self, classifier: Classifier, settings: Finetune, start: Path | str, cohort: Cohort) -> None:
        super().__init__()
        self.classifier = classifier
        self.as_in_paper = settings.as_in_paper
        self.frozen_norm = self.as_in_paper and is_pretrained(start)
        # Macro AUROC counts a rare finding as much as a common one. Half-way to balance did best.
        self.register_buffer("positive_weight", prior_odds(cohort) ** (0 if self.as_in_paper else -0.5))

    @property
    def encoder(self) -> nn.Module:
        return self.classifier.encoder

    def train(self, mode: bool = True) -> Supervised:
        self.classifier.train(mode and not self.frozen_norm)
        return self

    def forward(self, images: Tensor, targets: Tensor) -> dict[str, Tensor]:
        return {"loss": known_label_loss(self.classifier(images), targets, self.positive_weight)}


class Best:
    """The weights that have done best on validation."""

    def __init__(self) -> None:
        self.auroc = -1.0
        self.weights: dict[str, Tensor] = {}

    def state_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)


class FinetuneTrainer(ResumableTrainer):
    """Keeps the running average of the weights at its best epoch; the paper keeps the last ones."""

    section = "finetune"

    def __init__(self, network: Supervised, validation: Cohort, folds: Folds, **engine: Any) -> None:
        tuning = folds.tuning(validation)
        require_support(tuning.targets, tuning.table["patient"])
        # Under cross-validation no epoch is chosen: validation is too small to choose one well.
        self.keeps_last = network.as_in_paper or bool(folds.count)
        self.validation = validation
        super().__init__(network=network, **engine)
        self.is_fold = len(self.batches.cohort) < len(folds.training)  # nobody sees its learning curve
        self.classifier, self.as_in_paper = network.classifier, network.as_in_paper
        self.average, self.best = MomentumCopy(self.classifier), Best()
        self.rate = 1.0 if self.as_in_paper else min(1.0, 1 / (AVERAGED_SHARE_OF_RUN * self.batches.steps))
        self.parts |= {"average": self.average, "best": self.best}

    def selection_data(self) -> str:
        return "" if self.keeps_last else self.validation.fingerprint()

    def _iteration(self, engine: Any, batchdata: Any) -> dict[str, Tensor]:
        outputs = super()._iteration(engine, batchdata)
        self.average.follow(self.classifier, max(self.rate, 1 / self.state.iteration))
        return outputs

    def validate(self, epoch: int) -> float | None:
        if (self.batches.epochs - epoch) % -(-self.batches.epochs // VALIDATIONS_PER_RUN):
            return None
        averaged: Any = self.average.network
        measurable = well_supported(self.validation.targets, self.validation.table["patient"]).any()
        auroc = (
            auroc_on(self.validation, averaged, self.hardware) if measurable and not self.is_fold else None
        )
        if self.keeps_last or auroc is None or auroc > self.best.auroc:
            self.best.auroc, self.best.weights = auroc or 0, snapshot(averaged)
        return auroc

    def save_result(self) -> None:
        averaged: Any = self.average.network
        averaged.load_state_dict(self.best.weights)
        teachers = [teacher.encoder for teacher in getattr(self.network, "teachers", ())]
        record_seen(averaged.encoder, self.batches.cohort, self.validation, teachers=teachers)
        save_classifier(averaged, self.output_dir / "model.pt")
