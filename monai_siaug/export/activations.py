"""What flows through a trunk on training images, kept as running totals so that memory stays flat."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import onnx
import torch
from onnx import helper
from torch.nn import functional as F

from monai_siaug.deployed.model_file import INPUT, as_input, open_session
from monai_siaug.export.trunk import batches, sample
from monai_siaug.splits.cohort import Cohort

IMAGES = 256
PATCHES_PER_IMAGE = 32
TYPICAL_EXCESS = 2.5


@dataclass
class Activations:
    # By tensor: the range of each channel, which always includes zero.
    low: dict[str, np.ndarray] = field(default_factory=dict)
    high: dict[str, np.ndarray] = field(default_factory=dict)
    # By a convolution's output: the mean of the patches that it reads, and a multiple of their covariance.
    mean: dict[str, torch.Tensor] = field(default_factory=dict)
    scatter: dict[str, torch.Tensor] = field(default_factory=dict)
    work: dict[str, int] = field(default_factory=dict)  # multiplications for one image


def blocks(trunk: onnx.ModelProto) -> list[onnx.NodeProto]:
    """The nodes after the stem: convolutions, sums and ReLUs."""
    stem = next(node for node in trunk.graph.node if node.op_type == "MaxPool")
    tensors, found = {stem.output[0]}, []
    for node in trunk.graph.node:
        if node.op_type in ("Conv", "Add", "Relu") and node.input[0] in tensors:
            tensors.add(node.output[0])
            found.append(node)
    last = max(place for place, node in enumerate(found) if node.op_type == "Relu")
    return found[: last + 1]  # the head comes next


def _patches(maps: np.ndarray, convolution: onnx.NodeProto, kernel: int) -> torch.Tensor:
    """[patches, channels * kernel * kernel]"""
    padding, stride = (helper.get_node_attr_value(convolution, name)[0] for name in ("pads", "strides"))
    return F.unfold(torch.from_numpy(maps), kernel, padding=padding, stride=stride).mT.flatten(0, 1)


def _reader(trunk: onnx.ModelProto) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """From pictures to every tensor in the blocks."""
    nodes = blocks(trunk)
    tensors = [nodes[0].input[0], *(node.output[0] for node in nodes)]
    opened = onnx.ModelProto()
    opened.CopyFrom(trunk)
    del opened.graph.output[:]
    opened.graph.output.extend(map(helper.make_empty_tensor_value_info, tensors))
    session = open_session(opened.SerializeToString())
    return lambda pictures: dict(zip(tensors, session.run(tensors, {INPUT: as_input(pictures)}), strict=True))


def _typical(read: Callable[[np.ndarray], dict[str, np.ndarray]], cohort: Cohort) -> Cohort:
    """A few images drive a ResNet to fifty times its usual values, and would waste the 8 bits of all."""
    peaks = np.hstack(
        [[maps.max((1, 2, 3)) for maps in read(pictures).values()] for pictures in batches(cohort, "Ranges")]
    )
    excess = (peaks / (np.abs(np.median(peaks, axis=1, keepdims=True)) + 1e-6)).max(axis=0)
    return cohort.take(np.flatnonzero(excess <= max(TYPICAL_EXCESS, np.quantile(excess, 0.9))))


def observe(trunk: onnx.ModelProto, training: Cohort) -> Activations:
    nodes, read = blocks(trunk), _reader(trunk)
    cohort = _typical(read, sample(training, IMAGES))
    shapes = {constant.name: constant.dims for constant in trunk.graph.initializer}
    sums = [node.input for node in nodes if node.op_type == "Add"]
    added_to = {one: other for pair in sums for one, other in (pair, pair[::-1])}

    seen = Activations()
    random = torch.Generator().manual_seed(0)
    for pictures in batches(cohort, "Calibrating INT8"):
        maps = read(pictures)
        for name, values in maps.items():
            # A ReLU follows each sum, so it does not matter how far below zero a term takes it.
            mattering = np.maximum(values, -maps[added_to[name]]) if name in added_to else values
            seen.low[name] = np.minimum(seen.low.get(name, 0), mattering.min((0, 2, 3)))
            seen.high[name] = np.maximum(seen.high.get(name, 0), values.max((0, 2, 3)))
        for node in (node for node in nodes if node.op_type == "Conv"):
            name, patches = node.output[0], _patches(maps[node.input[0]], node, shapes[node.input[1]][-1])
            if name not in seen.mean:
                seen.work[name] = maps[name][0].size * patches.shape[1]
                seen.mean[name] = torch.zeros(patches.shape[1])
                seen.scatter[name] = torch.zeros(patches.shape[1], patches.shape[1])
            centre = patches.mean(0)
            seen.mean[name] += centre * len(pictures) / len(cohort)
            chosen = torch.randperm(len(patches), generator=random)[: PATCHES_PER_IMAGE * len(pictures)]
            deviations = patches[chosen] - centre
            seen.scatter[name].addmm_(deviations.T, deviations)
    return seen
