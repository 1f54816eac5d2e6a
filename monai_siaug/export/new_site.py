"""Refitting a model's calibration, thresholds and unfamiliarity limit to a site, without training."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pandas as pd
from scipy.special import expit, logit

from monai_siaug.deployed.model_file import FORMAT, ModelInfo
from monai_siaug.errors import SiaugError
from monai_siaug.export import graph
from monai_siaug.export.unfamiliarity import unfamiliar_limit
from monai_siaug.export.validation import TOO_FEW, Cases, cases_of, tuned, validated
from monai_siaug.params.evidence import Export, Target
from monai_siaug.report.exposure import Subject, also_chosen_on
from monai_siaug.report.scoring import Answers, answers, matched
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.calibration import fit_threshold, platt
from monai_siaug.stats.metrics import MIN_PATIENTS, label_aurocs, number, patient_numbers, well_supported
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.hashes import file_hash

FOLDS = 5


def _folds(patients: Any) -> list[np.ndarray]:
    """Each fold's rows. Cohorts are in the order of their pixels' hashes, so this is a random draw."""
    return [patient_numbers(patients) % FOLDS == fold for fold in range(FOLDS)]


def _figures(truth: np.ndarray, probabilities: np.ndarray, cuts: np.ndarray | None) -> dict[str, Any]:
    def share(hits: np.ndarray, among: int) -> float | None:
        return None if cuts is None else number(hits[truth == among].mean())

    called = probabilities >= (np.nan if cuts is None else cuts)
    return {
        "mean probability": number(probabilities.mean()),
        "Brier score": number(np.mean((probabilities - truth) ** 2)),
        "sensitivity": share(called, 1),
        "specificity": share(~called, 0),
    }


def _before_and_after(cases: Cases, column: int, cuts: list[float | None], goal: Target) -> dict[str, Any]:
    """`cuts` are the old and the new threshold. Each patient is judged by a fit to the other folds."""
    known = ~np.isnan(cases.targets[:, column])
    truth, logits = cases.targets[known, column], cases.scores[known, column]
    after, fold_cuts = np.zeros((2, len(truth)))
    for held in _folds(cases.patients[known]):
        slope, offset = platt(truth[~held], logits[~held])
        probabilities = expit(slope * logits + offset)
        after[held] = probabilities[held]
        fold_cuts[held] = fit_threshold(truth[~held], probabilities[~held], *goal)
    return {
        "prevalence": number(truth.mean()),
        "AUROC": number(label_aurocs(truth[:, None], logits[:, None])[0]),
        "before": _figures(truth, expit(logits), None if cuts[0] is None else np.array(cuts[0])),
        "after": _figures(truth, after, None if cuts[1] is None else fold_cuts),
    }


def _unfamiliar_shares(cohort: Cohort, found: Answers, old_limit: float) -> dict[str, float | None]:
    limits = np.zeros(len(cohort))
    for held in _folds(cohort.table.patient):
        limits[held] = unfamiliar_limit(found.distances[~held], found.faulty[~held])
    shares = {
        "before": found.distances > old_limit,
        "after": found.distances > limits,
        "faulty": found.faulty,
    }
    return {name: number(images.mean()) for name, images in shares.items()}


def own_wishes(info: ModelInfo) -> Export:
    """The targets that the model's present thresholds were set by."""
    exported = info.lineage.get("parameters", {}).get("export", {})
    return Export(**info.lineage.get("calibration", {}).get("targets", exported))


def calibrate(subject: Subject, cohort: Cohort, wishes: Export, output: Path) -> ModelInfo:
    """A finding with too few cases in the sample keeps its calibration and its threshold."""
    old, goals = subject.model.info, wishes.targets(subject.model.info.labels)
    found = answers(subject.model, cohort, "The site's sample")
    scored, targets = matched(old, cohort, found), np.full((len(cohort), len(old.labels)), np.nan, np.float32)
    targets[:, scored.model_columns] = scored.targets
    cohort = replace(cohort, labels=old.labels, targets=targets)
    logits = logit(found.probabilities.astype(np.float64).clip(*graph.PROBABILITY_RANGE))
    cases = cases_of(cohort, logits)
    if not (refit := well_supported(cases.targets, cases.patients)).any():
        raise SiaugError(
            f"No finding has {MIN_PATIENTS} positive and {MIN_PATIENTS} negative patients among these "
            f"{cohort.table.patient.nunique():,}, so any fit would be chance. Label more of them."
        )

    calibration, new = tuned(old, cases, wishes)
    calibration.slope[~refit], calibration.offset[~refit] = 1, 0
    kept = [label for label, fitted in zip(old.labels, refit, strict=True) if not fitted]
    reasons = {label: "not shown to beat chance at the site" for label in new.no_verdict if label not in kept}
    reasons |= {label: old.no_verdict.get(label, TOO_FEW) for label in kept if old.thresholds[label] is None}
    thresholds = new.thresholds | {label: old.thresholds[label] for label in kept}
    new = replace(new, thresholds=thresholds, no_verdict=reasons)
    new = validated(new, cohort, found._replace(probabilities=calibration.probabilities(logits)))
    record = {
        "from": {"sha256": file_hash(subject.model.path), "version": subject.version},
        "data": cohort.fingerprint(),
        "patients": cohort.table.patient.nunique(),
        "targets": wishes.model_dump(exclude={"int8"}),
        "unfamiliar": _unfamiliar_shares(cohort, found, old.unfamiliar_limit),
        "findings": {
            label: _before_and_after(cases, column, [old.thresholds[label], new.thresholds[label]], goal)
            for column, (label, goal) in enumerate(zip(old.labels, goals, strict=True))
            if refit[column]
        },
    }
    new = replace(
        new,
        lineage=old.lineage | {"calibration": record},
        seen=also_chosen_on(old, cohort.table),
        format=FORMAT,
    )

    model = onnx.load(subject.model.path, load_external_data=False)
    graph.recalibrate(model, calibration)
    with replacing(output) as scratch:
        graph.save(model, new, scratch)
    return new


def summary(info: ModelInfo) -> str:
    record, rows = info.lineage["calibration"], {}

    def shown(figure: float | None) -> str:
        return "-" if figure is None else f"{figure:.3f}"

    for label, goal in zip(info.labels, own_wishes(info).targets(info.labels), strict=True):
        if facts := record["findings"].get(label):
            rows[label] = {"target": str(goal)} | {
                name: shown(facts[name]) for name in ("AUROC", "prevalence")
            }
            for name, before in facts["before"].items():
                rows[label][name] = f"{shown(before)} -> {shown(facts['after'][name])}"
    shares, kept = record["unfamiliar"], [label for label in info.labels if label not in rows]
    lines = [
        f"Before -> after on {record['patients']:,} patients, each judged by a fit to the other "
        f"{FOLDS - 1} of {FOLDS} folds. The file holds the fit to all of them.",
        pd.DataFrame(rows).T.to_string(),
        f"Unfamiliar images: {shares['before']:.1%} -> {shares['after']:.1%}.",
        *[f"The picture check, which is not refitted, refuses {shares['faulty']:.1%}."]
        * bool(shares["faulty"]),
        *[f"Too few cases here, so left as they were: {', '.join(kept)}."] * bool(kept),
        *(f"No verdicts on {label}: {reason}." for label, reason in info.no_verdict.items()),
    ]
    return "\n".join(lines)
