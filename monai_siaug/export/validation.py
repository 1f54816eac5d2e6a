"""What a model file takes from labelled patients that it did not train on: at export, or at a new site."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.export.unfamiliarity import unfamiliar_limit
from monai_siaug.params.evidence import Export
from monai_siaug.report.scoring import Answers, Units
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.calibration import Calibration, fit_calibration, fit_thresholds
from monai_siaug.stats.drift import drift_reference
from monai_siaug.stats.metrics import selection_auroc, well_supported

TOO_FEW = "too few validation cases"
AT_CHANCE = "not shown to beat chance on validation"


class Cases(NamedTuple):
    """A row for each study where the labels belong to studies, and otherwise for each image."""

    targets: np.ndarray
    scores: np.ndarray
    patients: np.ndarray


def cases_of(cohort: Cohort, scores: np.ndarray) -> Cases:
    units, labels = Units(cohort), cohort.labels
    patients = cohort.table.patient.to_numpy()[units.firsts]
    return Cases(units.join(cohort.targets, labels), units.join(scores, labels), patients)


def tuned(info: ModelInfo, cases: Cases, wishes: Export) -> tuple[Calibration, ModelInfo]:
    """The calibration of the cases' logits, and `info` with the thresholds and the AUROC."""
    targets, logits, patients = cases
    calibration = fit_calibration(*cases)
    cuts = fit_thresholds(targets, calibration.probabilities(logits), patients, wishes.targets(info.labels))
    no_verdict = {
        label: AT_CHANCE if supported else TOO_FEW
        for label, cut, supported in zip(info.labels, cuts, well_supported(targets, patients), strict=True)
        if cut is None
    }
    thresholds = dict(zip(info.labels, cuts, strict=True))
    auroc = selection_auroc(*cases)
    return calibration, replace(info, thresholds=thresholds, no_verdict=no_verdict, validation_auroc=auroc)


def verdicts(info: ModelInfo, probabilities: np.ndarray) -> dict[str, np.ndarray]:
    """For each label that has a threshold."""
    return {
        label: column.astype(np.float64) >= threshold
        for label, column in zip(info.labels, probabilities.T, strict=True)
        if (threshold := info.thresholds[label]) is not None
    }


def validated(info: ModelInfo, cohort: Cohort, found: Answers) -> ModelInfo:
    """With the unfamiliarity limit, and what the scorer and the monitor compare new images with."""
    limit = unfamiliar_limit(found.distances, found.faulty)
    refused = found.refused(limit)
    given = verdicts(info, found.probabilities[~refused])
    return replace(
        info,
        unfamiliar_limit=limit,
        positive_rates=dict.fromkeys(info.labels)
        | {label: float(row.mean()) for label, row in given.items() if len(row)},
        drift_reference={}
        if found.drift is None
        else drift_reference(info.labels, found.probabilities, found.drift, refused, cohort.table),
        mined_reference=bool(cohort.table.weak.any()),
    )
