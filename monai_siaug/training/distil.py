"""One classifier that learns, on the whole pool, to score as the fine-tuned candidates do together."""

import copy
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.weights import load_candidate
from monai_siaug.methods.momentum import MomentumCopy
from monai_siaug.params.training import Finetune
from monai_siaug.splits.cohort import Cohort
from monai_siaug.training import distributed
from monai_siaug.training.finetune import Supervised
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.inference import auroc_on, without_block_norms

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
        frozen = [copy.deepcopy(teacher) for teacher in teachers]
        for teacher in frozen:
            teacher.encoder = without_block_norms(teacher.encoder)
        self.teachers = nn.ModuleList(frozen).requires_grad_(False).eval()

    def forward(self, images: Tensor, targets: Tensor) -> dict[str, Tensor]:
        with torch.no_grad():
            logits = torch.stack([teacher(images) for teacher in self.teachers]).mean(0)
        return super().forward(images, logits.sigmoid())


def start_student(names: Sequence[str], labelled: Cohort, validation: Cohort, hardware: Hardware) -> Student:
    """The student starts as the mean of its teachers' weights, or as the best teacher if that fails.

    The mean is a good classifier only if the teachers grew from the same weights, and not too far.
    """
    candidates = {name: load_candidate(name, validation.labels) for name in names}
    merit = {name: np.nan_to_num(auroc_on(validation, candidates[name], hardware)) for name in names}
    best = max(merit, key=merit.__getitem__)
    chosen = [name for name in names if merit[name] >= merit[best] - MARGIN]
    teachers = [candidates[name] for name in chosen]
    mean = mean_of(teachers)
    merges = len(teachers) > 1 and auroc_on(validation, mean, hardware) >= merit[best] - MARGIN
    if distributed.is_writer():
        tqdm.write(f"Distilling {', '.join(chosen)}, starting from {'their mean' if merges else best}.")
    return Student(mean if merges else candidates[best], teachers, labelled)
