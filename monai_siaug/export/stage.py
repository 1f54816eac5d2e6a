"""The export stage: from the winning candidate to a checked bundle with one ONNX file."""

from pathlib import Path

import numpy as np
import torch

from monai_siaug import paths
from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.weights import load_classifier, save_classifier
from monai_siaug.deployed.model_file import INPUT, PROBABILITIES, ModelInfo, as_input, open_session
from monai_siaug.errors import SiaugError
from monai_siaug.export import graph
from monai_siaug.export.bundle import CARD, INT8_IN_BUNDLE, WEIGHTS, fill_metadata, new_bundle
from monai_siaug.export.card import model_card
from monai_siaug.export.graph import Head
from monai_siaug.export.int8 import export_int8
from monai_siaug.export.lineage import lineage
from monai_siaug.export.trunk import FeatureReader, batches, export_trunk, sample
from monai_siaug.export.unfamiliarity import fit_unfamiliarity
from monai_siaug.export.validation import validated
from monai_siaug.params import Params
from monai_siaug.splits.cohort import Cohort, load_cohort
from monai_siaug.stats.calibration import fit_calibration, fit_thresholds
from monai_siaug.storage.json_file import read_json

PARITY_IMAGES = 64
# Float32 rounding gives about 1e-6; a wrong layer gives far more than this.
MAX_PARITY_ERROR = 1e-3


def _head(classifier: Classifier) -> Head:
    return Head(classifier.head.weight.numpy(force=True), classifier.head.bias.numpy(force=True))


@torch.no_grad()
def _calibrate(classifier: Classifier, embedding: np.ndarray, validation: Cohort) -> None:
    """Calibration is a line for each label, so the head can absorb it."""
    logits = _head(classifier).logits(embedding)
    line = fit_calibration(validation.targets, logits, validation.table.patient)
    slope, offset = map(torch.from_numpy, line)
    classifier.head.weight.mul_(slope[:, None])
    classifier.head.bias.mul_(slope).add_(offset)


@torch.no_grad()
def _parity_error(model: bytes, classifier: Classifier, validation: Cohort) -> float:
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


def _write(bundle: Path, params: Params) -> ModelInfo:
    winner = read_json(paths.COMPARISON)["winner"]
    classifier = load_classifier(paths.candidate(winner) / "model.pt")
    cohorts = {part: load_cohort(part) for part in ("pool", "train", "validation", "test")}
    training, validation = cohorts["train"], cohorts["validation"]
    if (classifier.labels, classifier.size) != (validation.labels, validation.size):
        raise SiaugError(f"{winner} was trained on other labels or another picture size. Run `dvc repro`.")

    trunk = export_trunk(classifier)
    read = FeatureReader(trunk)
    features = read(validation, "Validation images")
    if not np.isfinite(features.fourth).all():
        raise SiaugError(f"{winner} gives scores that are not numbers. Lower its learning_rate.")
    _calibrate(classifier, features.fourth, validation)
    head = _head(classifier)
    unfamiliarity = fit_unfamiliarity(read, training, features.third)
    model = graph.assemble(trunk, head, unfamiliarity)

    probabilities = head.probabilities(features.fourth)
    thresholds = fit_thresholds(
        validation.targets, probabilities, validation.table.patient, params.export.target_sensitivity
    )
    info = ModelInfo(
        labels=classifier.labels,
        size=classifier.size,
        thresholds=dict(zip(classifier.labels, thresholds, strict=True)),
        unfamiliar_limit=0,
        parity_error=_parity_error(model.SerializeToString(), classifier, validation),
        candidate=winner,
        lineage=lineage(params, {part: cohort.fingerprint() for part, cohort in cohorts.items()}),
    )
    info = validated(info, validation, probabilities, unfamiliarity(features.third))
    graph.save(model, info, bundle / paths.ONNX_IN_BUNDLE)
    save_classifier(classifier, bundle / WEIGHTS)

    int8 = "No INT8 model was asked for."
    if params.export.int8:
        int8 = export_int8(trunk, head, info, training, validation, probabilities, bundle / INT8_IN_BUNDLE)
        print(int8)
    fill_metadata(bundle, info)
    (bundle / CARD).parent.mkdir(exist_ok=True)
    (bundle / CARD).write_text(model_card(info, cohorts, probabilities, int8), encoding="utf-8")
    return info


def export(params: Params) -> None:
    with new_bundle() as bundle:
        info = _write(bundle, params)
    print(
        f"Exported {info.candidate} to {paths.CLASSIFIER}: validation AUROC {info.validation_auroc:.3f}, "
        f"within {info.parity_error:.0e} of torch."
    )
