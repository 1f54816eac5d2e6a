"""The encoder as an ONNX graph: from the image to its third and fourth feature maps."""

import logging
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import onnx
import torch
from tqdm import tqdm

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.deployed.model_file import INPUT, as_input, open_session
from monai_siaug.splits.cohort import Cohort

OPSET = 18
STAGES = ["third", "fourth"]
_PIXELS_PER_BATCH = 8 * 224 * 224


class Features(NamedTuple):
    """Each stage's maps, averaged over the picture: [images, channels]."""

    third: np.ndarray
    fourth: np.ndarray


class _Stages(torch.nn.Module):
    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.encoder = classifier.encoder

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.encoder.stages(image)


def export_trunk(classifier: Classifier) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns that torchvision is absent
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            _Stages(classifier).eval(),
            (torch.zeros(2, 1, classifier.size, classifier.size),),
            input_names=[INPUT],
            output_names=STAGES,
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

    def __call__(
        self, cohort: Cohort, title: str, change: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> Features:
        pooled = []
        for pictures in batches(cohort, title):
            maps = self._session.run(STAGES, {INPUT: as_input(change(pictures))})
            pooled.append([stage.mean((2, 3)) for stage in maps])
        return Features(*map(np.concatenate, zip(*pooled, strict=True)))
