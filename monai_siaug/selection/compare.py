"""The evaluate stage: score every candidate, and let validation alone pick the winner."""

import json
from typing import Any

import numpy as np
from scipy.special import expit

from monai_siaug import paths
from monai_siaug.classifiers.files import load_candidate
from monai_siaug.errors import SiaugError
from monai_siaug.params import Params
from monai_siaug.params.candidates import ENSEMBLE, Candidate
from monai_siaug.selection.predictions import FORMAT, part_name, save_predictions
from monai_siaug.splits.cohort import Cohort, external_sites, load_cohort
from monai_siaug.stats.metrics import headline_figures, require_support, selection_auroc
from monai_siaug.storage.atomic import replacing
from monai_siaug.training.distributed import is_writer
from monai_siaug.training.folds import Folds
from monai_siaug.training.hardware import Hardware, prepare_process
from monai_siaug.training.inference import predict

# Validation is too small to rank candidates that are this close, and a mean gains from each of them.
ENSEMBLE_MARGIN = 0.03
LEAST_SPREAD = 0.01


def _logits(
    candidate: Candidate, labels: list[str], cohorts: dict[str, Cohort], hardware: Hardware
) -> dict[str, np.ndarray]:
    classifier, cache = (
        load_candidate(candidate, labels),
        None if candidate.trains_encoder else candidate.name,
    )
    logits = {part: predict(classifier, cohort, hardware, cache) for part, cohort in cohorts.items()}
    if not all(np.isfinite(scores).all() for scores in logits.values()):
        raise SiaugError(f"{candidate.name} gives scores that are not numbers. Lower its learning_rate.")
    return logits


def _members(candidates: list[Candidate], merit: dict[str, float]) -> list[str]:
    """Best first. The distilled candidate is made of the others, so it adds nothing to them."""
    names = sorted(
        (each.name for each in candidates if each.recipe != "distil"), key=lambda name: -merit[name]
    )
    return [name for name in names if merit[name] >= merit[names[0]] - ENSEMBLE_MARGIN]


def _weights(on_validation: dict[str, np.ndarray]) -> dict[str, float]:
    """Equal voices, with a mean of 1. A penalised linear head's logits vary far less than a fine-tune's."""
    inverse = {name: 1 / max(float(each.std(0).mean()), LEAST_SPREAD) for name, each in on_validation.items()}
    return {name: each * len(inverse) / sum(inverse.values()) for name, each in inverse.items()}


def _figures(cohort: Cohort, logits: np.ndarray) -> dict[str, Any]:
    figures = headline_figures(cohort.targets, expit(logits.astype(np.float64)), cohort.table["patient"])
    return figures | {"auroc": dict(zip(cohort.labels, figures["auroc"], strict=True))}


def compare(params: Params) -> None:
    internal = {"validation": load_cohort("validation"), "test": load_cohort("test")}
    validation = internal["validation"]
    folds = Folds.of(load_cohort("train"), params)
    tuning = folds.tuning(validation)
    require_support(tuning.targets, tuning.table["patient"])

    def merit_of(name: str, weights: dict[str, float]) -> float:
        scores = folds.logits(logits[name]["validation"], weights)
        return selection_auroc(tuning.targets, scores, tuning.table["patient"])

    hardware, candidates = prepare_process(params.runtime), {each.name: each for each in params.candidates()}
    logits = {name: _logits(each, validation.labels, internal, hardware) for name, each in candidates.items()}
    merit = {name: merit_of(name, {name: 1}) for name in logits}
    members = _members(list(candidates.values()), merit) if params.selection.ensemble else []
    weights = _weights({name: logits[name]["validation"] for name in members})
    if len(members) > 1:
        logits[ENSEMBLE] = {
            part: np.mean([weights[name] * logits[name][part] for name in members], axis=0)
            for part in internal
        }
        merit[ENSEMBLE] = merit_of(ENSEMBLE, weights)
    winner = max(merit, key=merit.__getitem__)
    baselines = [name for name, each in candidates.items() if each.recipe == "baseline"]
    baseline = max(baselines, key=merit.__getitem__, default=None)
    external = {part_name("all", site): load_cohort("all", site) for site in external_sites()}
    if external and baseline and baseline != winner:
        # The exported file speaks for the winner at other sites, so only its rival is needed there.
        logits[baseline] |= _logits(candidates[baseline], validation.labels, external, hardware)
    if not is_writer():
        return

    for cache in paths.FEATURES.glob("*.npz"):
        if cache.name.partition(".")[0] not in candidates:  # nothing would erase a patient from it
            cache.unlink()
    fingerprints = {part: cohort.fingerprint() for part, cohort in (internal | external).items()}
    figures, measure = {}, "cross-validated" if folds.count else "validation"
    for candidate, scores in logits.items():
        save_predictions(candidate, {part: (fingerprints[part], scores[part]) for part in scores})
        figures[candidate] = {part: _figures(cohort, scores[part]) for part, cohort in internal.items()}
        print(f"{measure} AUROC {merit[candidate]:.3f}  {candidate}{'  <- winner' * (candidate == winner)}")
    mined = {"reference": "mined from reports"} if validation.table.weak.any() else {}
    print(*(f"The reference of these figures is {text}.\n" for text in mined.values()), end="")
    comparison: dict[str, Any] = {
        "format": FORMAT,
        **mined,
        "winner": winner,
        "baseline": baseline,
        "candidates": figures,
    }
    comparison["members"] = members if winner == ENSEMBLE else [winner]
    comparison["weights"] = weights if winner == ENSEMBLE else {winner: 1}
    with replacing(paths.COMPARISON) as scratch:
        scratch.write_text(json.dumps(comparison, indent=2, allow_nan=False) + "\n", encoding="utf-8")
