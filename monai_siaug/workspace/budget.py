"""How long a run will take."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from monai_siaug.errors import SiaugError
from monai_siaug.export.safeguards import TRAINING_IMAGES
from monai_siaug.ingest.listing import is_document, list_files
from monai_siaug.ingest.scan import KINDS, tables_for
from monai_siaug.labels.names import label_columns
from monai_siaug.params import Params
from monai_siaug.params.candidates import Pretraining
from monai_siaug.params.encoders import EncoderChoice
from monai_siaug.training.finetune import VALIDATIONS_PER_RUN, finetuning_epochs
from monai_siaug.training.folds import fold_count
from monai_siaug.training.probe import JITTERED_IMAGES
from monai_siaug.workers import usable_cores
from monai_siaug.xray import read_picture

# What the commands spend on starting, on the probes' solver and on writing the ONNX file and the report.
FIXED_SECONDS, SECONDS_PER_CANDIDATE = 60, 12
FILES_TIMED = 8


@dataclass(frozen=True)
class Workload:
    images: int
    labelled: int
    decoding: float  # seconds for them all


class Rates(Protocol):
    def training(self, choice: EncoderChoice) -> float: ...
    def pretraining(self, job: Pretraining) -> float: ...
    def scoring(self, choice: EncoderChoice, exported: bool = False) -> float: ...


def workload(params: Params) -> Workload:
    entry = params.data.sets[params.data.named("train")[0]]
    files = list_files(entry.images)
    images = files[~is_document(files.path)]
    labelled = len(images)
    with suppress(SiaugError):  # scan will name the setting that a table needs, once there is a params.yaml
        tables = [table.rows for kind in KINDS for table in tables_for(entry, files, params.labels, kind)]
        labelled = min(
            labelled, sum(int(rows[label_columns(rows)].notna().any(axis=1).sum()) for rows in tables)
        )
    sample, began = images.location.sample(min(len(images), FILES_TIMED), random_state=0), time.perf_counter()
    for location in sample:
        with suppress(SiaugError, OSError):
            read_picture(os.fsdecode(location), params.data.size)
    each = (time.perf_counter() - began) / len(sample)
    return Workload(len(images), labelled, each * len(images) / usable_cores())


def training_images(params: Params, work: Workload) -> int:
    return max(1, round(work.labelled * (1 - params.split.validation - params.split.test)))


def epochs_of(params: Params, choice: EncoderChoice, work: Workload) -> int:
    return finetuning_epochs(params.for_encoder(choice).finetuning, training_images(params, work))


def estimate_minutes(params: Params, work: Workload, rates: Rates) -> float:
    train = training_images(params, work)
    validation, test = (work.labelled * share for share in (params.split.validation, params.split.test))
    pool, folds = work.images - validation - test, fold_count(params, train)
    seconds, exported = FIXED_SECONDS + work.decoding, []
    for job in params.pretrainings():
        watched = params.pretrain.probes * (min(train, 2048) + min(validation, 2048))
        seconds += params.pretrain.epochs * pool * rates.pretraining(job) + watched * rates.scoring(
            job.encoder
        )
    for candidate in params.candidates():
        choice = candidate.encoder
        trained, scored = 0.0, train + validation + test
        if candidate.recipe == "frozen":  # each is read jittered, and plain too unless it has labels
            scored += min(pool, JITTERED_IMAGES) * (2 - train / max(pool, train))
        if candidate.trains_encoder:
            epochs = params.distil.epochs if candidate.recipe == "distil" else epochs_of(params, choice, work)
            # Each of the folds' models trains on all but one fold.
            trained = epochs * (pool if candidate.recipe == "distil" else train * max(folds, 1))
            scored = validation * (min(epochs, VALIDATIONS_PER_RUN) + folds + 2) + test + train * bool(folds)
        seconds += SECONDS_PER_CANDIDATE + scored * rates.scoring(choice)
        seconds += trained * rates.training(choice) if trained else 0
        exported.append(rates.scoring(choice, exported=True) * (candidate.recipe != "probe"))
    winner = sum(exported) if params.selection.ensemble else max(exported)
    seconds += min(train, TRAINING_IMAGES) * max(map(rates.scoring, params.model.encoder))
    return (seconds + winner * (2 * validation + test)) / 60
