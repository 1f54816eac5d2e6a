"""The evaluate stage: score every candidate, and let validation alone pick the winner."""

import json
from typing import Any

import numpy as np
from scipy.special import expit

from monai_siaug import paths
from monai_siaug.classifiers.weights import load_candidate
from monai_siaug.errors import SiaugError
from monai_siaug.params import Params
from monai_siaug.selection.predictions import FORMAT, part_name, save_predictions
from monai_siaug.splits.cohort import Cohort, external_sites, load_cohort
from monai_siaug.stats.metrics import headline_figures, require_support, selection_auroc
from monai_siaug.storage.atomic import replacing
from monai_siaug.training.distributed import is_writer
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.inference import predict


def _logits(
    candidate: str, labels: list[str], cohorts: dict[str, Cohort], hardware: Hardware
) -> dict[str, np.ndarray]:
    classifier = load_candidate(candidate, labels)
    logits = {part: predict(classifier, cohort, hardware) for part, cohort in cohorts.items()}
    if not all(np.isfinite(scores).all() for scores in logits.values()):
        raise SiaugError(f"{candidate} gives scores that are not numbers. Lower its learning_rate.")
    return logits


def _figures(cohort: Cohort, logits: np.ndarray) -> dict[str, Any]:
    figures = headline_figures(cohort.targets, expit(logits.astype(np.float64)), cohort.table["patient"])
    return figures | {"auroc": dict(zip(cohort.labels, figures["auroc"], strict=True))}


def compare(params: Params) -> None:
    internal = {"validation": load_cohort("validation"), "test": load_cohort("test")}
    validation = internal["validation"]
    require_support(validation.targets, validation.table["patient"])

    hardware = Hardware(params.runtime)
    logits = {
        candidate: _logits(candidate, validation.labels, internal, hardware)
        for candidate in params.candidates()
    }
    merit = {
        candidate: selection_auroc(validation.targets, scores["validation"], validation.table["patient"])
        for candidate, scores in logits.items()
    }
    winner = max(merit, key=merit.__getitem__)
    baseline = max(
        (name for name in merit if name.startswith("baseline-")), key=merit.__getitem__, default=None
    )
    external = {part_name("all", site): load_cohort("all", site) for site in external_sites()}
    if external and baseline and baseline != winner:
        # The exported file speaks for the winner at other sites, so only its rival is needed there.
        logits[baseline] |= _logits(baseline, validation.labels, external, hardware)
    if not is_writer():
        return

    fingerprints = {part: cohort.fingerprint() for part, cohort in (internal | external).items()}
    figures = {}
    for candidate, scores in logits.items():
        save_predictions(candidate, {part: (fingerprints[part], scores[part]) for part in scores})
        figures[candidate] = {part: _figures(cohort, scores[part]) for part, cohort in internal.items()}
        print(
            f"{candidate:<22}validation AUROC {merit[candidate]:.3f}{'  <- winner' * (candidate == winner)}"
        )
    comparison = {"format": FORMAT, "winner": winner, "baseline": baseline, "candidates": figures}
    with replacing(paths.COMPARISON) as scratch:
        scratch.write_text(json.dumps(comparison, indent=2, allow_nan=False) + "\n", encoding="utf-8")
