"""Running the training bundles inside this process, as the stages and the studies do."""

import gc
import logging
from typing import Any

from monai.bundle import ConfigWorkflow

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params import Training


def workflow(bundle: str, settings: Training, method: str = "simsiam", **overrides: Any) -> ConfigWorkflow:
    """The workspace's bundle with these settings, initialised.

    The settings go in as an object: MONAI would evaluate any text of the user's that starts with $.
    """
    configs = paths.BUNDLES / bundle / "configs"
    overlays = [] if method == "simsiam" else [method]
    files = [str(configs / f"{name}.yaml") for name in ("train", *overlays)]
    logging.getLogger("monai.bundle.workflows").setLevel(logging.ERROR)
    job = ConfigWorkflow(files, logging_file=False, **overrides)
    job.parser["settings"] = settings
    job.initialize()
    return job


def run(bundle: str, settings: Training, method: str = "simsiam", **overrides: Any) -> None:
    try:
        workflow(bundle, settings, method, **overrides).run()
    except RuntimeError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, SiaugError | OSError):  # MONAI wraps what a bundle raises
            cause = cause.__cause__
        if cause:
            raise cause from None
        raise
    gc.collect()  # an engine and its handlers refer to each other, and hold the job's GPU memory
