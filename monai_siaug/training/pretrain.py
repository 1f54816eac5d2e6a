"""The pretraining engine, which watches the encoder with a cheap probe."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from torch.nn import functional as F

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.encoders.loading import save_encoder
from monai_siaug.methods.base.method import Method
from monai_siaug.params.recipe import Recipe, layer_wise
from monai_siaug.params.training import Pretrain
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.metrics import require_support, selection_auroc, well_supported
from monai_siaug.training.folds import Folds
from monai_siaug.training.inference import extract_features
from monai_siaug.training.initial_weights import record_seen
from monai_siaug.training.linear import l2_heads
from monai_siaug.training.trainer import ResumableTrainer

PROBE_IMAGES = 2048
PROBE_PENALTY = 0.1


def pretraining_recipe(settings: Pretrain, method: Method) -> Recipe:
    recipe = method.published_recipe
    if settings.optimiser == "adamw":
        adamw = Recipe("adamw", method.adamw_rate, weight_decay=0.05, warm_up=0.1)
        if method.encoder.blocks and settings.start == "imagenet":
            adamw = layer_wise(method.adamw_rate / 10)
        recipe = replace(adamw, constant_for=recipe.constant_for)
    return replace(recipe, learning_rate=settings.learning_rate or recipe.learning_rate)


class PretrainTrainer(ResumableTrainer):
    """The probe only informs: labels never change the encoder or which epoch is kept."""

    section = "pretrain"

    def __init__(self, folds: Folds, validation: Cohort, probes: int, **engine: Any) -> None:
        tuning, labelled = folds.tuning(validation), folds.training
        require_support(tuning.targets, tuning.table["patient"])  # now, not after hours of training
        super().__init__(**engine)
        self.labelled, self.validation = labelled.thinned(PROBE_IMAGES), validation.thinned(PROBE_IMAGES)
        self.probed_epochs = set(np.ceil(np.linspace(0, self.batches.epochs, probes + 1)).tolist())

    def validate(self, epoch: int) -> float | None:
        targets, patients = self.validation.targets, self.validation.table["patient"].to_numpy()
        if epoch not in self.probed_epochs or not well_supported(targets, patients).any():
            return None
        probe = Classifier(cast(Method, self.network).encoder, [""], self.labelled.size)
        features = extract_features(probe, self.labelled, self.hardware)
        known = torch.tensor(self.labelled.targets, device=features.device)
        logits = F.linear(
            extract_features(probe, self.validation, self.hardware),
            *next(l2_heads(features, known, [PROBE_PENALTY])),
        )
        return float(selection_auroc(targets, logits.cpu().numpy(), patients))

    def save_result(self) -> None:
        encoder: Any = self.network.encoder
        record_seen(encoder, self.batches.cohort)
        save_encoder(encoder, self.output_dir / "encoder.pt")
