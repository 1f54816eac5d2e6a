"""What a version must show before it takes a stage. Every figure here is from validation."""

from typing import NamedTuple

import numpy as np

from monai_siaug import paths
from monai_siaug.deployed.model_file import ModelInfo, OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.export.lineage import split_hashes
from monai_siaug.params import Params
from monai_siaug.params.evidence import Gate
from monai_siaug.registry.fetch import cached_model, registered
from monai_siaug.registry.history import History, Version
from monai_siaug.report.scoring import positions, score
from monai_siaug.splits.cohort import Cohort, load_cohort
from monai_siaug.splits.split_file import read_split
from monai_siaug.stats.intervals import paired_difference


class Check(NamedTuple):
    name: str
    passed: bool
    finding: str

    def __str__(self) -> str:
        return f"{'pass' if self.passed else 'FAIL'}  {self.name}: {self.finding}"


def _score(info: ModelInfo, gate: Gate) -> Check:
    if info.validation_auroc is None:
        return Check("score", False, "the model has no validation AUROC")
    finding = f"validation AUROC {info.validation_auroc:.4f}; gate.min_auroc is {gate.min_auroc:g}"
    return Check("score", info.validation_auroc >= gate.min_auroc, finding)


def _parity(info: ModelInfo, gate: Gate) -> Check:
    if info.parity_error is None:
        return Check("parity", False, "the model was never compared with torch")
    finding = f"{info.parity_error:.1e} from torch; gate.max_parity_error is {gate.max_parity_error:g}"
    return Check("parity", info.parity_error <= gate.max_parity_error, finding)


def _labels(new: ModelInfo, old: ModelInfo) -> Check:
    thresholds = {label.casefold(): new.thresholds[label] for label in new.labels}
    lost = []
    for label in old.labels:
        if label.casefold() not in thresholds:
            lost.append(label)
        elif thresholds[label.casefold()] is None and old.thresholds[label] is not None:
            lost.append(f"the verdict on {label} (no threshold)")
    return Check("labels", not lost, f"would lose {', '.join(lost)}" if lost else "none is lost")


def _unseen_by(history: History, version: Version, cohort: Cohort) -> Cohort:
    """Without the patients that a version trained or pretrained on."""
    with registered(history, version, paths.SPLITS) as splits:
        if split_hashes(splits) != version.record["lineage"]["splits"]:
            raise SiaugError(f"The splits that DVC holds for {version.name} are not the registered ones.")
        tables = [read_split(splits / f"{part}.parquet")[0] for part in ("train", "pool")]
    ours = cohort.table
    seen = np.zeros(len(cohort), dtype=bool)
    for table in tables:  # by pixels too, since a new export of the archive may number its patients anew
        seen |= (ours.patient.isin(table.patient) | ours.digest.isin(table.digest)).to_numpy()
    return cohort.take(np.flatnonzero(~ours.patient.isin(ours.patient[seen])))


def _comparison(history: History, versions: list[Version], models: list[OnnxModel], resamples: int) -> Check:
    cohort = load_cohort("validation")
    for version, model in zip(versions, models, strict=True):
        if model.info.size != cohort.size:
            raise SiaugError(
                f"{version.name} reads {model.info.size} px and this workspace stores {cohort.size} px."
            )
        cohort = _unseen_by(history, version, cohort)
    if not len(cohort):
        raise SiaugError("One of them trained or pretrained on every validation patient of this workspace.")
    new, old = (score(model, cohort, version.name) for version, model in zip(versions, models, strict=True))
    in_new = positions(new.labels)
    if missing := [label for label in models[1].info.labels if label.casefold() not in in_new]:
        raise SiaugError(f"{versions[0].name} or this workspace has no label {', '.join(missing)}.")
    matched = new.probabilities[:, [in_new[label.casefold()] for label in old.labels]]
    gain = paired_difference(old.targets, matched, old.probabilities, cohort.table.patient, resamples)
    finding = (
        f"macro AUROC {gain.value:+.4f} (95% interval {gain.low:+.4f} to {gain.high:+.4f}) against "
        f"{versions[1].name}, on {cohort.table.patient.nunique()} validation patients that neither trained on"
    )
    return Check("comparison", gain.high >= 0, finding)


def run_gate(history: History, version: Version, rivals: list[Version], params: Params) -> list[Check]:
    model = OnnxModel(cached_model(history, version))
    checks = [_score(model.info, params.gate), _parity(model.info, params.gate)]
    for rival in rivals:
        try:
            present = OnnxModel(cached_model(history, rival))
            checks.append(_labels(model.info, present.info))
            checks.append(_comparison(history, [version, rival], [model, present], params.evaluate.resamples))
        except (SiaugError, OSError) as error:
            checks.append(Check("comparison", False, f"cannot be compared with {rival.name}. {error}"))
    return checks
