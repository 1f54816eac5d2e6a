"""The export stage: from the winning candidate to a checked bundle with one ONNX file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from monai_siaug import paths
from monai_siaug.classifiers.classifier import Ensemble, Scorer
from monai_siaug.classifiers.files import load_candidate, save_classifier
from monai_siaug.deployed.model_file import INPUT, PROBABILITIES, ModelInfo, as_input, open_session
from monai_siaug.encoders.encoder import Encoder
from monai_siaug.errors import SiaugError
from monai_siaug.export import graph
from monai_siaug.export.bundle import CARD, INT8_IN_BUNDLE, WEIGHTS, fill_metadata, new_bundle
from monai_siaug.export.card import model_card
from monai_siaug.export.int8 import export_int8
from monai_siaug.export.lineage import lineage
from monai_siaug.export.safeguards import TRAINING_IMAGES, appearances, safeguarded
from monai_siaug.export.trunk import FeatureReader, batches, export_trunk, sample
from monai_siaug.export.validation import cases_of, tuned
from monai_siaug.params import Params
from monai_siaug.report.exposure import Exposure
from monai_siaug.report.verdict import MINED
from monai_siaug.splits.cohort import Cohort, load_cohort
from monai_siaug.splits.seen import Seen
from monai_siaug.stats.calibration import Calibration
from monai_siaug.storage.json_file import read_json
from monai_siaug.training.folds import Folds
from monai_siaug.training.hardware import Hardware

PARITY_IMAGES = 64
TYPICAL_IMAGES = 32
# Float32 rounding gives about 1e-6; a wrong layer gives far more than this.
MAX_PARITY_ERROR = 1e-3


@torch.no_grad()
def _winner(params: Params, weights: dict[str, float], training: Cohort) -> Scorer:
    candidates = {candidate.name: candidate for candidate in params.candidates()}
    if not set(weights) <= set(candidates):
        raise SiaugError(f"{paths.COMPARISON} chose among other candidates than today's. Run `dvc repro`.")
    classifiers = [load_candidate(candidates[name], training.labels) for name in weights]
    for classifier, weight in zip(classifiers, weights.values(), strict=True):
        for parameter in classifier.head.parameters():
            parameter.mul_(weight)
        if classifier.size != training.size:
            raise SiaugError("The winner was trained at another picture size. Run `dvc repro`.")
        if len(classifier.pooling.regions) > 1:
            typical = batches(sample(training, TYPICAL_IMAGES), "Typical features")
            features = [classifier.features(torch.from_numpy(as_input(pictures))) for pictures in typical]
            classifier.centre.copy_(torch.cat(features).mean(0))
    return classifiers[0] if len(classifiers) == 1 else Ensemble(classifiers)


@torch.no_grad()
def _absorb(scorer: Scorer, calibration: Calibration) -> None:
    """Calibration is a line for each label, so the heads can absorb it."""
    slope, offset = map(torch.from_numpy, calibration)
    for classifier in scorer.classifiers:
        classifier.head.weight.mul_(slope[:, None])
        classifier.head.bias.mul_(slope).add_(offset)


@torch.no_grad()
def _parity_error(model: bytes, classifier: Scorer, validation: Cohort) -> float:
    """Torch stays on the CPU, where float32 means float32."""
    session, images = open_session(model), sample(validation, PARITY_IMAGES)
    differences = []
    for pictures in batches(images, "Comparing with torch"):
        image = as_input(pictures)
        expected = classifier(torch.from_numpy(image)).sigmoid().numpy()
        differences.append(session.run([PROBABILITIES], {INPUT: image})[0] - expected)
    error = float(np.abs(np.concatenate(differences)).max())
    if not error <= MAX_PARITY_ERROR:
        raise SiaugError(
            f"Nothing was exported: ONNX Runtime's probabilities differ from torch's by {error:.2g} on "
            f"validation images, and {MAX_PARITY_ERROR:g} is the most allowed. Try other versions of the two."
        )
    return error


def _exposure(encoders: list[Encoder], cohorts: dict[str, Cohort]) -> Exposure:
    """Today's pool is the best guess where an encoder has no record. It also taught the picture check."""
    pool, complete = cohorts["pool"].table, all(encoder.seen is not None for encoder in encoders)
    trained, chosen = Seen.of(cohorts["train"].table), Seen.of(cohorts["validation"].table)
    for encoder in encoders:
        record = {"trained": Seen.of(pool).packed()} if encoder.seen is None else encoder.seen
        trained |= Seen.unpacked(record.get("trained", {}))
        chosen |= Seen.unpacked(record.get("chosen", {}))
    return Exposure(trained, chosen | Seen.of(pool[~trained.among(pool).by_picture]), complete)


def _write(bundle: Path, params: Params) -> ModelInfo:
    comparison = read_json(paths.COMPARISON)
    winner = comparison["winner"]
    members = comparison.get("members", [winner])
    weights = {name: comparison.get("weights", {}).get(name, 1) for name in members}
    cohorts = {part: load_cohort(part) for part in ("pool", "train", "validation", "test")}
    training, validation = cohorts["train"], cohorts["validation"]
    classifier = _winner(params, weights, training)
    encoders = [member.encoder for member in classifier.classifiers]

    trunk = export_trunk(classifier)
    features = FeatureReader(trunk)(validation, "Validation images")
    if not np.isfinite(features.logits).all():
        raise SiaugError(f"{winner} gives scores that are not numbers. Lower its learning_rate.")
    info = ModelInfo(
        labels=classifier.labels,
        size=classifier.size,
        thresholds={},
        unfamiliar_limit=0,
        candidate=winner,
        lineage=lineage(params, {part: cohort.fingerprint() for part, cohort in cohorts.items()})
        | {
            "encoders": [
                {"name": each.blueprint.name, "revision": each.blueprint.revision} for each in encoders
            ]
        },
        pixel_pipeline=training.store.pixel_pipeline,
        seen=_exposure(encoders, cohorts).packed(),
    )
    folds = Folds.of(training, params)
    tuning = folds.tuning(validation)
    cases = cases_of(tuning, folds.logits(features.logits, weights))
    calibration, info = tuned(info, cases, params.export)
    _absorb(classifier, calibration)
    first, hardware = classifier.classifiers[0], Hardware(params.runtime)
    usual = appearances(first, sample(training, TRAINING_IMAGES), hardware, members[0])
    model, info = safeguarded(trunk, calibration, info, usual, validation, features)
    info = replace(info, parity_error=_parity_error(model.SerializeToString(), classifier, validation))
    graph.save(model, info, bundle / paths.ONNX_IN_BUNDLE)
    save_classifier(classifier, bundle / WEIGHTS)

    int8 = "No INT8 model was asked for."
    if params.export.int8 and not (len(encoders) == 1 and encoders[0].quantisable):
        print(int8 := f"No INT8 model was made: that step is for one plain ResNet, which {winner} is not.")
    elif params.export.int8:
        exact = calibration.probabilities(features.logits)
        int8 = export_int8(trunk, calibration, info, training, validation, exact, bundle / INT8_IN_BUNDLE)
        print(int8)
    fill_metadata(bundle, info)
    (bundle / CARD).parent.mkdir(exist_ok=True)
    cases = cases._replace(scores=calibration.probabilities(cases.scores))
    (bundle / CARD).write_text(model_card(info, cohorts, tuning, cases, int8), encoding="utf-8")
    return info


def export(params: Params) -> None:
    with new_bundle() as bundle:
        info = _write(bundle, params)
    print(
        f"Exported {info.candidate} to {paths.CLASSIFIER}: validation AUROC {info.validation_auroc:.3f}"
        f"{f' {MINED}' * info.mined_reference}, within {info.parity_error:.0e} of torch."
    )
    for label, reason in info.no_verdict.items():
        print(f"No verdicts on {label}: {reason}.")
