"""One classifier that learns, on the whole pool, to score as the fine-tuned candidates do together."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.files import load_candidate
from monai_siaug.methods.base.momentum import MomentumCopy
from monai_siaug.params.candidates import Candidate
from monai_siaug.params.recipe import Recipe, layer_wise
from monai_siaug.params.training import Finetune
from monai_siaug.splits.cohort import Cohort
from monai_siaug.training import distributed
from monai_siaug.training.finetune import Supervised
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.inference import auroc_on

MARGIN = 0.03  # of validation AUROC; a classifier further behind the best is left out


def mean_of(classifiers: Sequence[Classifier]) -> Classifier:
    mean = MomentumCopy(classifiers[0])
    for count, classifier in enumerate(classifiers[1:], 2):
        mean.follow(classifier, 1 / count)
    return cast(Classifier, mean.network).requires_grad_()


class Student(Supervised):
    """The teachers see each augmented image: on the plain ones they would repeat the labels they learnt."""

    def __init__(self, classifier: Classifier, teachers: Sequence[Classifier], labelled: Cohort) -> None:
        super().__init__(classifier, Finetune(), "teachers", labelled)
        frozen = [teacher.for_inference() for teacher in teachers]
        self.teachers = nn.ModuleList(frozen).requires_grad_(False).eval()

    def forward(self, images: Tensor, targets: Tensor) -> dict[str, Tensor]:
        with torch.no_grad():
            logits = torch.stack([teacher(images) for teacher in self.teachers]).mean(0)
        return super().forward(images, logits.sigmoid())


def start_student(
    candidates: Sequence[Candidate], labelled: Cohort, validation: Cohort, hardware: Hardware
) -> Student:
    """The student starts as the mean of the teachers that share its encoder, or as the best of those.

    The mean is a good classifier only if they grew from the same weights, and not too far.
    """
    loaded = {each.name: load_candidate(each, validation.labels) for each in candidates}
    merit = {name: np.nan_to_num(auroc_on(validation, each, hardware)) for name, each in loaded.items()}
    chosen = [name for name in merit if merit[name] >= max(merit.values()) - MARGIN]
    kin = [each.name for each in candidates if each.encoder == candidates[0].encoder]
    best = max(kin, key=merit.__getitem__)
    averaged = [name for name in kin if merit[name] >= merit[best] - MARGIN]
    mean = mean_of([loaded[name] for name in averaged])
    merges = len(averaged) > 1 and auroc_on(validation, mean, hardware) >= merit[best] - MARGIN
    if distributed.is_writer():
        start = f"the mean of {', '.join(averaged)}" if merges else best
        apart = " Weights of different encoders cannot be averaged." * bool(set(chosen) - set(kin))
        tqdm.write(f"Distilling {', '.join(chosen)}, starting from {start}.{apart}")
    return Student(mean if merges else loaded[best], [loaded[name] for name in chosen], labelled)


def distilling_recipe(student: Student) -> Recipe:
    if student.classifier.encoder.blocks:
        return layer_wise(student.classifier.encoder.last_blocks_rate)
    return Recipe("adamw", 5e-4, weight_decay=0.05, warm_up=0.1)
