"""A classifier as an ONNX graph, before calibration: from the image to its `Explanation`."""

import logging
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnx
import torch
from tqdm import tqdm

from monai_siaug.classifiers.classifier import Explanation, Scorer
from monai_siaug.deployed.model_file import EMBEDDING, INPUT, as_input, open_session
from monai_siaug.errors import SiaugError
from monai_siaug.splits.cohort import Cohort

OPSET = 18
OUTPUTS = ["evidence", EMBEDDING, "appearance"]
LARGEST_FILE = 2**31  # a Protocol Buffers message can be no longer
_PIXELS_PER_BATCH = 8 * 224 * 224


class Features(NamedTuple):
    logits: np.ndarray  # [images, labels]
    embedding: np.ndarray  # [images, features]
    appearance: np.ndarray  # [images, channels]


class _Explaining(torch.nn.Module):
    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self.scorer = scorer

    def forward(self, image: torch.Tensor) -> Explanation:
        return self.scorer.explain(image)


def export_trunk(scorer: Scorer) -> onnx.ModelProto:
    if (size := sum(weight.nbytes for weight in scorer.parameters())) > 0.95 * LARGEST_FILE:
        raise SiaugError(
            f"The winner has {size / 1e9:.1f} GB of weights, and one ONNX file holds 2 GB. "
            "Choose a smaller model.encoder, or set selection.ensemble to false."
        )
    for chatty in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Explaining(scorer).eval(),
            (torch.zeros(2, 1, scorer.size, scorer.size),),
            input_names=[INPUT],
            output_names=OUTPUTS,
            dynamic_shapes=({0: "n"},),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    trunk = program.model_proto
    graph = trunk.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # stack traces, with the paths of this machine
    return trunk


def sample(cohort: Cohort, count: int) -> Cohort:
    return cohort.take(np.sort(np.random.default_rng(0).permutation(len(cohort))[:count]))


def batches(cohort: Cohort, title: str) -> Iterator[np.ndarray]:
    step = max(_PIXELS_PER_BATCH // cohort.size**2, 1)
    for start in tqdm(range(0, len(cohort), step), desc=title, unit="batch", disable=None, leave=False):
        yield cohort.pictures(np.arange(start, min(start + step, len(cohort))))


class FeatureReader:
    def __init__(self, trunk: onnx.ModelProto) -> None:
        self._session = open_session(trunk.SerializeToString())

    def __call__(self, cohort: Cohort, title: str) -> Features:
        pooled = []
        for pictures in batches(cohort, title):
            evidence, embedding, appearance = self._session.run(OUTPUTS, {INPUT: as_input(pictures)})
            pooled.append([evidence.mean((2, 3)), embedding, appearance])
        return Features(*map(np.concatenate, zip(*pooled, strict=True)))
