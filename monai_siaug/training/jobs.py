"""Running the training bundles inside this process, as the stages and the studies do."""

import gc
import logging
from typing import Any

from monai.bundle import ConfigWorkflow

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params import Training
from monai_siaug.params.candidates import Candidate, Pretraining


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
    run("finetune", settings, start=start, output_dir=job.folder)
