"""The INT8 model, kept only if it agrees with the float32 one on validation."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from scipy.stats import spearmanr

from monai_siaug.datasets.cohort import Cohort
from monai_siaug.export import graph
from monai_siaug.export.activations import blocks, observe
from monai_siaug.export.graph import Head
from monai_siaug.export.quantise import Quantiser
from monai_siaug.export.trunk import FeatureReader
from monai_siaug.export.unfamiliarity import fit_unfamiliarity
from monai_siaug.export.validation import validated, verdicts
from monai_siaug.model_file import ModelInfo

MAX_FLIPPED = 0.01
MIN_CORRELATION = 0.99
# Shares of the residual blocks to leave in float, fastest first. The first blocks are the sensitive ones.
LADDER = (0, 1 / 8, 2 / 8, 3 / 8, 4 / 8)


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
    return Agreement(float(np.mean(before != after)), float(np.min(correlations)))


def export_int8(
    trunk: onnx.ModelProto,
    head: Head,
    info: ModelInfo,
    training: Cohort,
    validation: Cohort,
    exact: np.ndarray,
    file: Path,
) -> str:
    """Write the fastest model that agrees with the probabilities `exact`, if any, and say what happened."""
    quantiser = Quantiser(trunk, observe(trunk, training))
    count = sum(node.op_type == "Add" for node in blocks(trunk))
    for float_blocks in (round(share * count) for share in LADDER):
        quantised = quantiser.trunk(float_blocks)
        read = FeatureReader(quantised)
        features = read(validation, "Validation images in INT8")
        probabilities = head.probabilities(features.fourth)
        found = agreement(info, exact, probabilities)
        finding = f"with {float_blocks} of {count} blocks in float, {found}"
        if found.enough:
            break
        print(f"INT8 falls short: {finding}.")
    else:
        return (
            f"No INT8 model was kept: even {finding} on validation. "
            f"The limits are {MAX_FLIPPED:.0%} and {MIN_CORRELATION}."
        )

    # Fitted afresh: to the float model's distance, rounding noise looks unfamiliar.
    unfamiliarity = fit_unfamiliarity(read, training, features.third)
    error = float(np.abs(probabilities - exact).max())
    info = replace(info, precision="int8", parity_error=error)
    info = validated(info, validation, probabilities, unfamiliarity(features.third))
    graph.save(graph.assemble(quantised, head, unfamiliarity), info, file)
    return f"{file.name} was kept: {finding} on validation."
