"""With few labels, a fine-tune ranks a finding better if it also heeds how sick the whole chest looks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from monai_siaug.classifiers.files import load_classifier, save_classifier
from monai_siaug.splits.cohort import Cohort, load_cohort
from monai_siaug.stats.metrics import selection_auroc
from monai_siaug.training import distributed
from monai_siaug.training.folds import Folds
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.inference import predict
from monai_siaug.training.linear import label_signs

STRENGTHS = (0, 0.5, 1, 2)  # the first wins a tie


def borrow(file: Path, folds: Folds, out_of_fold: np.ndarray, hardware: Hardware) -> np.ndarray:
    """Put the blend that does best into this classifier's head, and return its out-of-fold logits."""
    (classifier,), validation = load_classifier(file).classifiers, load_cohort("validation")
    logits = predict(classifier, validation, hardware)
    matrix = best_blend(folds.tuning(validation), folds.pooled(logits, out_of_fold))
    blend_into(classifier.head, matrix, logits.mean(0))
    if distributed.is_writer():
        save_classifier(classifier, file)
    return out_of_fold @ matrix


def best_blend(tuning: Cohort, logits: np.ndarray) -> np.ndarray:
    """A symmetric matrix, [labels, labels], that adds some of the findings' mean logit to each."""
    return max(
        (blend(tuning.labels, strength) for strength in STRENGTHS),
        key=lambda matrix: selection_auroc(tuning.targets, logits @ matrix, tuning.table["patient"]),
    )


def blend(labels: Sequence[str], strength: float) -> np.ndarray:
    signs = label_signs(labels).numpy()
    return np.eye(len(signs), dtype=np.float32) + strength * np.outer(signs, signs) / len(signs)


@torch.no_grad()
def blend_into(head: nn.Linear, matrix: np.ndarray, typical: np.ndarray) -> None:
    """The `typical` logits stay as they are, and so each finding's prevalence."""
    mixer, centre = torch.from_numpy(matrix), torch.from_numpy(typical)
    head.weight.copy_(mixer @ head.weight)
    head.bias.copy_(mixer @ (head.bias - centre) + centre)
