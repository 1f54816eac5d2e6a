"""From a file or a registry name to the model, its version and what it has seen."""

import sys
from pathlib import Path

from monai_siaug import paths
from monai_siaug.deployed.model_file import ModelInfo, OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.registry.fetch import registered, resolve_model
from monai_siaug.registry.history import History, Version, open_history
from monai_siaug.registry.repository import NAME
from monai_siaug.report.exposure import Exposure, Subject, has_record
from monai_siaug.report.provenance import registered_as


def exposure_of(history: History, version: Version, info: ModelInfo) -> Exposure:
    """A model of release 0.1.0 does not record what it saw, but its version has the splits."""
    if has_record(info):
        return Exposure.of(info)
    if "calibration" in info.lineage:  # its own commit may have later splits
        original = info.lineage.get("splits")
        sources = [each for each in history.versions.values() if each.folder == paths.CLASSIFIER]
        version = next(
            (each for each in sources if each.record.get("lineage", {}).get("splits") == original), version
        )
    with registered(history, version, paths.SPLITS) as splits:
        if not (exposure := Exposure.of_splits(splits, info)).complete:
            raise SiaugError(f"The splits that DVC holds for {version.name} are not the registered ones.")
    return exposure


def open_subject(reference: str, repo: str = ".") -> Subject:
    version: str | None
    if reference.startswith(f"{NAME}@") and not Path(reference).exists():
        file, version, warning = resolve_model(reference, repo)
        print(warning, end="\n" * bool(warning), file=sys.stderr)
        model = OnnxModel(file)
    else:
        model, repo = OnnxModel(Path(reference)), "."
        version = registered_as(model)
    exposure = Exposure.of(model.info)
    if version and not has_record(model.info) and not exposure.complete:
        try:
            with open_history(repo) as history:
                exposure = exposure_of(history, history.resolve(version), model.info)
        except SiaugError as error:
            print(error, file=sys.stderr)  # the evaluation then says that overlap cannot be checked
    return Subject(model, exposure, version)
