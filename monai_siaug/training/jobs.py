"""Running the training bundles inside this process, as the stages and the studies do."""

import gc
import logging
from pathlib import Path
from typing import Any

import numpy as np
from monai.bundle import ConfigWorkflow

from monai_siaug import paths
from monai_siaug.classifiers.files import load_classifier
from monai_siaug.errors import SiaugError
from monai_siaug.params import Training
from monai_siaug.params.candidates import Candidate, Pretraining
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.training import distributed
from monai_siaug.training.borrowing import borrow
from monai_siaug.training.checkpoints import checkpoint_dir
from monai_siaug.training.folds import Folds
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.inference import predict


def workflow(bundle: str, settings: Training, overlay: str | None = None, **overrides: Any) -> ConfigWorkflow:
    """The workspace's bundle with these settings, initialised.

    The settings go in as an object: MONAI would evaluate any text of the user's that starts with $.
    """
    configs = paths.BUNDLES / bundle / "configs"
    files = [str(configs / f"{name}.yaml") for name in ("train", overlay) if name]
    logging.getLogger("monai.bundle.workflows").setLevel(logging.ERROR)
    job = ConfigWorkflow(files, logging_file=False, **overrides)
    job.parser["settings"] = settings
    job.initialize()
    return job


def run(bundle: str, settings: Training, **overrides: Any) -> None:
    try:
        workflow(bundle, settings, **overrides).run()
    except RuntimeError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, SiaugError | OSError):  # MONAI wraps what a bundle raises
            cause = cause.__cause__
        if cause:
            raise cause from None
        raise
    gc.collect()  # an engine and its handlers refer to each other, and hold the job's GPU memory


def train(job: Pretraining | Candidate, settings: Training) -> None:
    if isinstance(job, Candidate) and job.recipe == "distil":
        return run("finetune", settings, overlay="distil")
    settings = settings.for_encoder(job.encoder)
    if isinstance(job, Pretraining):
        return run("pretrain", settings, method=job.method, output_dir=job.folder)
    start = job.start.folder / "encoder.pt" if isinstance(job.start, Pretraining) else job.start
    if not job.trains_encoder:
        return run("probe", settings, start=start, output_dir=job.folder, frozen=job.recipe == "frozen")
    if job.probe and settings.finetune.as_in_paper:
        start = job.probe.file
    with distributed.writer_lock(checkpoint_dir(job.folder) / job.name):  # or two runs could both borrow
        _finetune(job, start, settings)


def _finetune(job: Candidate, start: Path | str, settings: Training) -> None:
    folds = Folds.of(load_cohort("train"), settings)

    def scores(fold: int) -> list[np.ndarray]:
        folder = checkpoint_dir(job.folder) / f"{job.name} fold {fold + 1}"
        run("finetune", settings, start=start, output_dir=folder, fold=fold)
        (classifier,) = load_classifier(folder / "model.pt").classifiers
        both = folds.training.take(folds.held_out(fold)), load_cohort("validation")
        return [predict(classifier, cohort, Hardware(settings.runtime)) for cohort in both]

    out_of_fold = folds.out_of_fold(scores)
    run("finetune", settings, start=start, output_dir=job.folder)
    if not settings.finetune.as_in_paper:
        out_of_fold = borrow(job.file, folds, out_of_fold, Hardware(settings.runtime))
    if folds.count and distributed.is_writer():
        folds.save(out_of_fold, job.folder)
