"""The weights that a job starts from."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from pathlib import Path

import numpy as np
import torch

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.pooling import FOR_BLOCKS, FOR_FROZEN, Pooling
from monai_siaug.encoders.choices import locate_encoder
from monai_siaug.encoders.encoder import Encoder
from monai_siaug.encoders.loading import encoder_at, read_encoder, read_weights
from monai_siaug.params.encoders import Model
from monai_siaug.splits.cohort import Cohort
from monai_siaug.splits.seen import Seen

IMAGES_FOR_NORMALISATION = 1024


def is_pretrained(start: Path | str) -> bool:
    return start not in ("random", "scratch", "imagenet")


def prior_odds(cohort: Cohort) -> torch.Tensor:
    odds = ((cohort.targets == 1).sum(0) + 1) / ((cohort.targets == 0).sum(0) + 1)
    return torch.tensor(odds, dtype=torch.float32)


def record_seen(
    encoder: Encoder, trained: Cohort, chosen: Cohort | None = None, teachers: Sequence[Encoder] = ()
) -> None:
    """Add the patients who trained or chose these weights to those of the stages before."""
    earlier = [each.seen for each in (encoder, *teachers)]
    known, record = [packed for packed in earlier if packed is not None], {}
    for kind, cohort in {"trained": trained, "chosen": chosen}.items():
        now = Seen() if cohort is None else Seen.of(cohort.table)
        record[kind] = reduce(or_, (Seen.unpacked(each.get(kind, {})) for each in known), now).packed()
    encoder.seen = record if len(known) == len(earlier) else None


def start_encoder(
    model: Model, start: Path | str = "random", cohort: Cohort | None = None, zero_init: bool = False
) -> Encoder:
    """`start` is random (or scratch), imagenet for the encoder's published weights, or a file of ours."""
    if is_pretrained(start):
        return read_encoder(Path(start))
    published = start == "imagenet"
    location = locate_encoder(model.first.name, published, model.imagenet_weights)
    encoder = encoder_at(location, published, model.first.blocks, zero_init)
    is_ours = published and not location.family
    if cohort and encoder.learns_normalisation and not is_ours:
        _learn_normalisation(encoder, cohort.thinned(IMAGES_FOR_NORMALISATION))
    return encoder


def _learn_normalisation(encoder: Encoder, sample: Cohort) -> None:
    shares = sum(
        np.bincount(sample.pictures(row).ravel(), minlength=256) for row in np.arange(len(sample))[:, None]
    )
    levels = np.arange(256) / 255
    mean = np.average(levels, weights=shares)
    encoder.mean.fill_(mean)
    encoder.deviation.fill_(np.average((levels - mean) ** 2, weights=shares) ** 0.5)


def start_classifier(
    model: Model,
    start: Path | str,
    cohort: Cohort,
    zero_init: bool,
    keep_head: bool = False,
    frozen: bool = False,
) -> Classifier:
    """With `keep_head`, each label that the start file knows keeps its weights, matched by name.

    A `frozen` candidate's head reads several depths and regions.
    """
    encoder = start_encoder(model, start, cohort, zero_init).freeze(model.first.frozen_blocks)
    pooling = FOR_FROZEN if frozen else FOR_BLOCKS if encoder.blocks else Pooling()
    classifier = Classifier(encoder, cohort.labels, cohort.size, model.first.size, pooling)
    # Starting at each label's prevalence spares the encoder a first shove towards "negative".
    classifier.head.bias.data = prior_odds(cohort).log()
    record = read_weights(Path(start)) if keep_head and is_pretrained(start) else {}
    for saved_row, label in enumerate(record.get("labels", ())):
        if label in cohort.labels:
            for name, parameter in classifier.head.named_parameters():
                parameter.data[cohort.labels.index(label)] = record["weights"][f"head.{name}"][saved_row]
    return classifier
