"""The weights that a job starts from."""

from pathlib import Path

import numpy as np
import torch

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.weights import load_imagenet, load_whole, read_record
from monai_siaug.encoders.encoder import Encoder
from monai_siaug.splits.cohort import Cohort

IMAGES_FOR_NORMALISATION = 1024


def is_pretrained(start: Path | str) -> bool:
    return start not in ("random", "scratch", "imagenet")


def prior_odds(cohort: Cohort) -> torch.Tensor:
    odds = ((cohort.targets == 1).sum(0) + 1) / ((cohort.targets == 0).sum(0) + 1)
    return torch.tensor(odds, dtype=torch.float32)


def start_encoder(
    encoder: Encoder, start: Path | str, cohort: Cohort, imagenet_weights: Path | None
) -> Encoder:
    """`start` is random (or scratch), imagenet, or a file of ours, which brings its own normalisation."""
    if is_pretrained(start):
        load_whole(encoder, read_record(Path(start))["encoder"], Path(start))
        return encoder
    if start == "imagenet":
        load_imagenet(encoder, imagenet_weights)
    sample = cohort.thinned(IMAGES_FOR_NORMALISATION)
    shares = sum(
        np.bincount(sample.pictures(row).ravel(), minlength=256) for row in np.arange(len(sample))[:, None]
    )
    levels = np.arange(256) / 255
    mean = np.average(levels, weights=shares)
    encoder.mean.fill_(mean)
    encoder.deviation.fill_(np.average((levels - mean) ** 2, weights=shares) ** 0.5)
    return encoder


def start_classifier(
    encoder: Encoder,
    start: Path | str,
    cohort: Cohort,
    imagenet_weights: Path | None,
    keep_head: bool = False,
) -> Classifier:
    """With `keep_head`, each label that the start file knows keeps its weights, matched by name."""
    classifier = Classifier(
        start_encoder(encoder, start, cohort, imagenet_weights), cohort.labels, cohort.size
    )
    # Starting at each label's prevalence spares the encoder a first shove towards "negative".
    classifier.head.bias.data = prior_odds(cohort).log()
    record = read_record(Path(start)) if keep_head and is_pretrained(start) else {}
    for saved_row, label in enumerate(record.get("labels", ())):
        if label in cohort.labels:
            for name, parameter in classifier.head.named_parameters():
                parameter.data[cohort.labels.index(label)] = record["head"][name][saved_row]
    return classifier
