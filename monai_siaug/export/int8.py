"""The INT8 model, kept only if it agrees with the float32 one on validation."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from scipy.stats import spearmanr
from tqdm import tqdm

from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.export import graph
from monai_siaug.export.activations import observe
from monai_siaug.export.quantise import Quantiser
from monai_siaug.export.safeguards import TRAINING_IMAGES, safeguarded
from monai_siaug.export.trunk import FeatureReader, sample
from monai_siaug.export.validation import verdicts
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.calibration import Calibration

MAX_FLIPPED = 0.01
MIN_CORRELATION = 0.99
LADDER = (1.0, 0.9, 0.8, 0.7, 0.65, 0.6, 0.55, 0.5)  # shares of the blocks' arithmetic to do in 8 bits
PROBE_IMAGES = 24


class Agreement(NamedTuple):
    flipped: float  # share of all verdicts
    correlation: float  # Spearman's, on the label where it is lowest

    @property
    def enough(self) -> bool:
        return self.flipped <= MAX_FLIPPED and self.correlation >= MIN_CORRELATION

    def __str__(self) -> str:
        return (
            f"{self.flipped:.2%} of verdicts flip and the lowest rank correlation is {self.correlation:.4f}"
        )


def agreement(info: ModelInfo, exact: np.ndarray, quantised: np.ndarray) -> Agreement:
    before, after = (np.array(list(verdicts(info, scores).values())) for scores in (exact, quantised))
    correlations = [
        1.0 if np.array_equal(one, other) else spearmanr(one, other).statistic
        for one, other in zip(exact.T, quantised.T, strict=True)
    ]
    return Agreement(float(np.sum(before != after) / max(before.size, 1)), float(np.min(correlations)))


def _ladder(trunk: onnx.ModelProto, training: Cohort) -> Iterator[tuple[float, onnx.ModelProto]]:
    """Ever more careful trunks. Each leaves in float the layers that do most harm for the time they save."""
    seen, few = observe(trunk, training), sample(training, PROBE_IMAGES)
    quantiser = Quantiser(trunk, seen)

    def logits(model: onnx.ModelProto) -> np.ndarray:
        return FeatureReader(model)(few, "Trying a layer in INT8").logits

    exact = logits(trunk)
    harm = {}
    for layer, work in tqdm(seen.work.items(), "Trying layers", disable=None, leave=False):
        errors = np.abs(logits(quantiser.trunk([layer])) - exact) / (exact.std(axis=0) + 1e-12)
        harm[layer] = errors.mean() ** 2 / work
    layers = sorted(harm, key=harm.__getitem__)
    shares = np.cumsum([seen.work[layer] for layer in layers]) / sum(seen.work.values())
    for count in dict.fromkeys(int(np.sum(shares <= share + 1e-9)) for share in LADDER):
        yield float(shares[count - 1]), quantiser.trunk(layers[:count])


def export_int8(
    trunk: onnx.ModelProto,
    calibration: Calibration,
    info: ModelInfo,
    training: Cohort,
    validation: Cohort,
    exact: np.ndarray,
    file: Path,
) -> str:
    """Write the fastest model that agrees with the probabilities `exact`, if any, and say what happened."""
    for share, quantised in _ladder(trunk, training):
        features = FeatureReader(quantised)(validation, "Validation images in INT8")
        probabilities = calibration.probabilities(features.logits)
        found = agreement(info, exact, probabilities)
        finding = f"with {share:.0%} of the arithmetic in 8 bits, {found}"
        if found.enough:
            break
        print(f"INT8 falls short: {finding}.")
    else:
        return (
            f"No INT8 model was kept: even {finding} on validation. "
            f"The limits are {MAX_FLIPPED:.0%} and {MIN_CORRELATION}."
        )

    info = replace(info, precision="int8", parity_error=float(np.abs(probabilities - exact).max()))
    # Fitted afresh: to the float model's distance, rounding noise looks unfamiliar.
    usual = FeatureReader(quantised)(sample(training, TRAINING_IMAGES), "Training images").appearance
    graph.save(*safeguarded(quantised, calibration, info, usual, validation, features), file)
    return f"{file.name} was kept: {finding} on validation."
