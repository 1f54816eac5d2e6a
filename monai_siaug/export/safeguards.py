"""Giving a calibrated trunk what tells when not to trust it: unfamiliarity, the picture check and drift."""

from dataclasses import replace

import numpy as np
import onnx

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.pooling import FOR_FROZEN
from monai_siaug.deployed.model_file import ModelInfo, as_input
from monai_siaug.deployed.picture_faults import reasons
from monai_siaug.export import graph
from monai_siaug.export.drift_output import with_drift
from monai_siaug.export.trunk import Features, batches
from monai_siaug.export.unfamiliarity import fit_unfamiliarity
from monai_siaug.export.validation import validated
from monai_siaug.report.scoring import Answers
from monai_siaug.screening.check import load_check
from monai_siaug.screening.graph import fault_names, runner, with_picture_check
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.calibration import Calibration
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.inference import cached_features, extract_features

TRAINING_IMAGES = 2000


def appearances(classifier: Classifier, images: Cohort, hardware: Hardware, name: str) -> np.ndarray:
    """As `classifier.explain` gives them. A frozen candidate has them among its cached features."""
    if classifier.pooling == FOR_FROZEN:
        features = cached_features(classifier, images, hardware, name)
    else:
        classifier = Classifier(classifier.encoder, [""], classifier.size, classifier.enlarged, FOR_FROZEN)
        features = extract_features(classifier, images, hardware)
    return FOR_FROZEN.means(features, classifier.encoder.widths)[-2:][0].cpu().numpy()


def safeguarded(
    trunk: onnx.ModelProto,
    calibration: Calibration,
    info: ModelInfo,
    usual: np.ndarray,
    validation: Cohort,
    features: Features,
) -> tuple[onnx.ModelProto, ModelInfo]:
    """The whole graph, and `info` with its limits.

    `usual` holds the appearances of training images, and `features` are this trunk's on validation.
    """
    unfamiliarity = fit_unfamiliarity(usual, features.appearance)
    model, distances = graph.assemble(trunk, calibration, unfamiliarity), unfamiliarity(features.appearance)

    faulty = np.zeros(len(validation), bool)
    if check := load_check():
        model, info = with_picture_check(model, check), replace(info, picture_faults=fault_names(check))
        faults = np.concatenate([*map(runner(check), map(as_input, batches(validation, "Picture check")))])
        faulty = np.array(reasons(info.picture_faults, faults)) != ""
    model, drift = with_drift(model, batches(validation, "Drift reference"), features.embedding, distances)
    found = Answers(calibration.probabilities(features.logits), distances, faulty, drift)
    return model, validated(info, validation, found)
