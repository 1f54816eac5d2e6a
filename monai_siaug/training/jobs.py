"""Running the training bundles inside this process, as the stages and the studies do."""

import logging
from pathlib import Path
from typing import Any

from monai.bundle import ConfigWorkflow

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params import Training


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


def run(bundle: str, settings: Training, overlay: str | None = None, **overrides: Any) -> None:
    try:
        workflow(bundle, settings, overlay, **overrides).run()
    except RuntimeError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, SiaugError | OSError):  # MONAI wraps what a bundle raises
            cause = cause.__cause__
        if cause:
            raise cause from None
        raise


def pretrain(settings: Training, method: str, output_dir: Path) -> None:
    run("pretrain", settings, overlay=None if method == "simsiam" else method, output_dir=output_dir)
