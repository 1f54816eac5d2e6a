"""What a version must show before it takes a stage. Every figure here is from validation."""

from typing import NamedTuple

import numpy as np

from monai_siaug.deployed.model_file import ModelInfo, OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.params import Params
from monai_siaug.params.evidence import Gate
from monai_siaug.registry.fetch import cached_model
from monai_siaug.registry.history import History, Version
from monai_siaug.registry.subject import exposure_of
from monai_siaug.report.scoring import Scored, Units, positions, score
from monai_siaug.report.verdict import MINED, spelt
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.stats.intervals import beats_chance
from monai_siaug.stats.metrics import MIN_PATIENTS
from monai_siaug.stats.non_inferiority import Comparison, compare

_TOO_FEW = "The data are too few to show that it is no worse: label more validation patients"


class Check(NamedTuple):
    name: str
    passed: bool
    finding: str

    def __str__(self) -> str:
        return f"{'pass' if self.passed else 'FAIL'}  {self.name}: {self.finding}"


def _score(info: ModelInfo, gate: Gate) -> Check:
    if info.validation_auroc is None:
        return Check("score", False, "the model has no validation AUROC")
    mined = f" {MINED}" * info.mined_reference
    finding = f"validation AUROC {info.validation_auroc:.4f}{mined}; gate.min_auroc is {gate.min_auroc:g}"
    return Check("score", info.validation_auroc >= gate.min_auroc, finding)


def _parity(info: ModelInfo, gate: Gate) -> Check:
    if info.parity_error is None:
        return Check("parity", False, "the model was never compared with torch")
    finding = f"{info.parity_error:.1e} from torch; gate.max_parity_error is {gate.max_parity_error:g}"
    return Check("parity", info.parity_error <= gate.max_parity_error, finding)


def _labels(new: ModelInfo, old: ModelInfo, worthless: list[str]) -> Check:
    thresholds = {label.casefold(): new.thresholds[label] for label in new.labels}
    lost = []
    for label in old.labels:
        if label.casefold() not in thresholds:
            lost.append(label)
        elif thresholds[label.casefold()] is None and old.thresholds[label] is not None:
            lost += [f"the verdict on {label} (no threshold)"] * (label not in worthless)
    return Check("labels", not lost, f"would lose {', '.join(lost)}" if lost else "none is lost")


def _on_fresh_patients(history: History, models: dict[str, OnnxModel]) -> tuple[list[Scored], str]:
    """Each version's scores for the validation patients that neither trained on, and who those are."""
    cohort, doubts = load_cohort("validation"), []
    for name, model in models.items():
        if model.info.size != cohort.size:
            raise SiaugError(f"{name} reads {model.info.size} px and this workspace stores {cohort.size} px.")
        exposure = exposure_of(history, history.versions[name], model.info)
        if len(cohort) and not exposure.trained.by_key.keys() & set(cohort.table.secret_id):
            raise SiaugError(
                f"What {name} trained on was recorded under another secret than this workspace's."
            )
        known = exposure.among(cohort.table, or_chosen=False)
        doubts += [f" as far as is known (for {name}, {known.doubt})"] * bool(known.doubt)
        cohort = cohort.take(np.flatnonzero(~known.rows))
    if not len(cohort):
        raise SiaugError("One of them trained or pretrained on every validation patient of this workspace.")
    whom = f"{cohort.table.patient.nunique():,} validation patients that neither trained on{''.join(doubts)}"
    whom += f", {MINED}" * bool(cohort.table.weak.any())
    return [score(model, cohort, name).by(Units(cohort)) for name, model in models.items()], whom


def _no_worse(found: Comparison, gate: Gate, setting: str) -> Check:
    finding = f"macro AUROC {spelt(found.macro, '+')} {setting}; gate.margin is {gate.margin:g}"
    if not (passed := found.within(gate.margin)):
        finding += ". It is worse" if found.macro.high < 0 else f". {_TOO_FEW}"
    return Check("comparison", passed, finding)


def _no_collapse(found: Comparison, gate: Gate, labels: list[str]) -> Check:
    collapsed = found.collapsed(gate.finding_margin)
    shown = collapsed or [min(found.by_label, key=lambda label: found.by_label[label].value)]
    gains = ", ".join(f"{labels[label]} {spelt(found.by_label[label], '+')}" for label in shown)
    finding = f"{'AUROC of' if collapsed else 'the worst change is'} {gains}"
    finding += f"; gate.finding_margin is {gate.finding_margin:g}"
    if collapsed and all(found.by_label[label].high >= 0 for label in collapsed):
        finding += f". {_TOO_FEW}"
    if unjudged := [name for label, name in enumerate(labels) if label not in found.by_label]:
        finding += f". Too few cases to compare: {', '.join(unjudged)}"
    return Check("findings", not collapsed, finding)


def _against(history: History, models: dict[str, OnnxModel], params: Params) -> list[Check]:
    """`models` holds the new version and then its rival."""
    (name, model), (rival, present) = models.items()
    worthless: list[str] = []
    try:
        (new, old), whom = _on_fresh_patients(history, models)
        in_new, patients = positions(new.labels), old.cohort.table.patient
        if missing := [label for label in present.info.labels if label.casefold() not in in_new]:
            raise SiaugError(f"{name} or this workspace has no label {', '.join(missing)}.")
        aligned = new.probabilities[:, [in_new[label.casefold()] for label in old.labels]]
        found = compare(old.targets, aligned, old.probabilities, patients, params.evaluate.resamples)
        if found is None:
            raise SiaugError(
                f"No label has {MIN_PATIENTS} positive and {MIN_PATIENTS} negative "
                f"among the {whom}. {_TOO_FEW}."
            )
        useful = beats_chance(old.targets, old.probabilities, patients)
        worthless = [old.labels[label] for label in found.by_label if not useful[label]]
        checks = [
            _no_worse(found, params.gate, f"against {rival}, on {whom}"),
            _no_collapse(found, params.gate, old.labels),
        ]
    except (SiaugError, OSError) as error:
        checks = [Check("comparison", False, f"cannot be compared with {rival}. {error}")]
    return [_labels(model.info, present.info, worthless), *checks]


def run_gate(history: History, version: Version, rivals: list[Version], params: Params) -> list[Check]:
    model = OnnxModel(cached_model(history, version))
    checks = [_score(model.info, params.gate), _parity(model.info, params.gate)]
    for rival in rivals:
        try:
            present = OnnxModel(cached_model(history, rival))
        except (SiaugError, OSError) as error:
            checks.append(Check("comparison", False, f"cannot be compared with {rival.name}. {error}"))
        else:
            checks += _against(history, {version.name: model, rival.name: present}, params)
    return checks
