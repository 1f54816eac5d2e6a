"""The evaluate stage: score every candidate, and let validation alone pick the winner."""

import json
from typing import Any

import numpy as np
from scipy.special import expit

from monai_siaug import paths
from monai_siaug.atomic import replacing
from monai_siaug.datasets.cohort import Cohort, external_sites, load_cohort
from monai_siaug.errors import SiaugError
from monai_siaug.evaluation.predictions import FORMAT, part_name, save_predictions
from monai_siaug.metrics import require_support, selection_auroc, summary
from monai_siaug.networks.weights import load_classifier
from monai_siaug.params import Params
from monai_siaug.training.distributed import is_writer
from monai_siaug.training.inference import predict


def _is_baseline(candidate: str) -> bool:
    return candidate.startswith("baseline-")


def _logits(candidate: str, cohorts: dict[str, Cohort]) -> dict[str, np.ndarray]:
    file = paths.CANDIDATES / candidate / "model.pt"
    if not file.is_file():
        raise SiaugError(f"There is no {file}. Run `dvc repro` to train it.")
    classifier = load_classifier(file)
    if list(classifier.labels) != cohorts["validation"].labels:
        raise SiaugError(f"{file} was trained on other labels than the splits hold. Run `dvc repro`.")
    logits = {part: predict(classifier, cohort) for part, cohort in cohorts.items()}
    if not np.isfinite(logits["validation"]).all():
        raise SiaugError(f"{candidate} gives scores that are not numbers. Lower its learning_rate.")
    return logits


def _figures(cohort: Cohort, logits: np.ndarray) -> dict[str, Any]:
    figures = summary(cohort.targets, expit(logits.astype(np.float64)), cohort.table["patient"])
    return figures | {"auroc": dict(zip(cohort.labels, figures["auroc"], strict=True))}


def compare(params: Params) -> None:
    internal = {"validation": load_cohort("validation"), "test": load_cohort("test")}
    validation = internal["validation"]
    require_support(validation.targets, validation.table["patient"])
    external = {part_name("all", site): load_cohort("all", site) for site in external_sites(paths.DATA)}

    merit: dict[str, float] = {}
    figures = {}
    baseline = None
    for candidate in params.candidates():
        logits = _logits(candidate, internal)
        merit[candidate] = selection_auroc(
            validation.targets, logits["validation"], validation.table["patient"]
        )
        figures[candidate] = {part: _figures(cohort, logits[part]) for part, cohort in internal.items()}
        cohorts = internal
        if _is_baseline(candidate) and (baseline is None or merit[candidate] > merit[baseline]):
            # Only the best baseline is compared at other sites; the exported file speaks for the winner.
            baseline, cohorts = candidate, internal | external
            classifier = load_classifier(paths.CANDIDATES / candidate / "model.pt")
            logits |= {part: predict(classifier, cohort) for part, cohort in external.items()}
        if is_writer():
            parts = {part: (cohort.fingerprint(), logits[part]) for part, cohort in cohorts.items()}
            save_predictions(candidate, validation.labels, parts)

    winner = max(merit, key=merit.__getitem__)
    if is_writer():
        comparison = {"format": FORMAT, "winner": winner, "baseline": baseline, "candidates": figures}
        with replacing(paths.COMPARISON) as scratch:
            scratch.write_text(json.dumps(comparison, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        for candidate, auroc in merit.items():
            print(f"{candidate:<22}validation AUROC {auroc:.3f}{'  <- winner' * (candidate == winner)}")
