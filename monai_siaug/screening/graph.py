"""The picture check as an ONNX graph, which fitting, the split stage and the scorer all run.

Its features are histograms of oriented edges and ridges at two scales, as in HOG. They follow the
anatomy's shape, and hardly change with the exposure.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper

from monai_siaug.deployed import picture_faults
from monai_siaug.deployed.model_file import INPUT, open_session

SIDE = 64
SCALES = {SIDE: 10, SIDE // 2: 5}  # pixels a side: cells a side
_FAULTS_KEY = "faults"

# Each pixel votes for the filters that answer well above their mean, and a faint pixel votes less.
_HISTOGRAMS = """
    rows{side} = MatMul(shrink{side}, image)
    small{side} = MatMul(rows{side}, shrink_across{side})
    signed{side} = Conv(small{side}, filters)
    answers{side} = Relu(signed{side})
    mean{side} = ReduceMean(answers{side}, across)
    bar{side} = Mul(mean{side}, well_above)
    lead{side} = Sub(answers{side}, bar{side})
    strong{side} = Relu(lead{side})
    strength{side} = Add(mean{side}, faint)
    votes{side} = Div(strong{side}, strength{side})
    columns{side} = MatMul(votes{side}, pool_across{side})
    cells{side} = MatMul(pool{side}, columns{side})
    histograms{side} = Flatten(cells{side})
"""
_FEATURES = "".join(_HISTOGRAMS.format(side=side) for side in SCALES) + (
    f"histograms = Concat<axis = 1>({', '.join(f'histograms{side}' for side in SCALES)})\n"
    "features = Sqrt(histograms)\n"
)
_SCORES = f"""
    centred = Sub(features, centre)
    summed = Gemm(centred, hidden_weight, hidden_bias)
    hidden = Relu(summed)
    known = Gemm(hidden, fault_weight, fault_bias)
    weighted = Mul(centred, emphasis)
    usual_part = MatMul(weighted, axes)
    explained = Gemm<transB = 1>(usual_part, axes)
    rest = Sub(weighted, explained)
    distance = ReduceL2(rest, across)
    relative = Div(distance, distance_limit)
    likeliest = ReduceMax(known, across)
    hint = Mul(likeliest, hint_weight)
    unforeseen = Add(relative, hint)
    {picture_faults.OUTPUT} = Concat<axis = 1>(known, unforeseen)
"""


@dataclass(frozen=True)
class Weights:
    """A small network that names known faults, and the usual pictures' principal axes for the rest."""

    centre: np.ndarray  # [features]
    hidden_weight: np.ndarray  # [features, hidden]
    hidden_bias: np.ndarray
    fault_weight: np.ndarray  # [hidden, known faults]
    fault_bias: np.ndarray
    emphasis: np.ndarray  # [features]
    axes: np.ndarray  # [features, axes], each shortened by how much of it a usual picture may hold
    distance_limit: float
    hint_weight: float = 0.075  # an odd picture gets more room if the network is sure that it is a chest


def area_weights(old: int, new: int) -> np.ndarray:
    """[new, old]: the share of each new pixel that each old pixel covers."""
    borders = np.arange(new + 1)[:, None] * old / new
    return np.diff(np.clip(borders - np.arange(old), 0, 1), axis=0) * new / old


def _cell_weights(pixels: int, cells: int) -> np.ndarray:
    """Overlapping triangles, so that a small shift changes little."""
    places = (np.arange(pixels) + 0.5) / pixels * cells - 0.5
    weights = np.maximum(0, 1 - np.abs(places - np.arange(cells)[:, None]))
    return weights / weights.sum(axis=1, keepdims=True)


def _filters() -> np.ndarray:
    """[16, 1, 3, 3]: edges that face eight ways, then bright and dark ridges that run four ways."""
    edge, ridge = np.outer([1, 2, 1], [-1, 0, 1]) / 8, np.outer([1, 2, 1], [-1, 2, -1]) / 8
    saddle = np.outer([-1, 0, 1], [-1, 0, 1]) / 4
    angles = np.arange(8)[:, None, None] * np.pi / 4
    cos, sin = np.cos(angles), np.sin(angles)
    ridges = (cos**2 * ridge + sin**2 * ridge.T + 2 * sin * cos * saddle)[:4]
    return np.concatenate([cos * edge + sin * edge.T, ridges, -ridges])[:, None]


def middle_emphasis() -> np.ndarray:
    """A weight for each feature. Ordinary films differ most at the edges, and wrong ones in the middle."""
    weights = []
    for cells in SCALES.values():
        line = (np.arange(cells) + 0.5) / cells - 0.5
        bell = np.exp(-((line[None] / 0.3) ** 2) - (line[:, None] / 0.36) ** 2)
        weights.append(np.tile(bell.ravel(), len(_filters())))
    return np.concatenate(weights, dtype=np.float32)


def _model(size: int, nodes: str, output: str, constants: dict) -> onnx.ModelProto:
    constants = constants | {"filters": _filters(), "well_above": 1.5, "faint": 0.003}
    for side, cells in SCALES.items():
        shrink, pool = area_weights(size, side), _cell_weights(side - 2, cells)
        constants |= {f"shrink{side}": shrink, f"shrink_across{side}": shrink.T}
        constants |= {f"pool{side}": pool, f"pool_across{side}": pool.T}
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 18]> check (float[n, 1, {size}, {size}] {INPUT}) '
        f"=> ({output}) <int64[1] across = {{1}}> {{ {nodes} }}"
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()
    )
    return model


def feature_graph(size: int) -> onnx.ModelProto:
    return _model(size, _FEATURES, "float[n, length] features", {})


def check_graph(size: int, weights: Weights, faults: list[str]) -> onnx.ModelProto:
    output = f"float[n, {len(faults)}] {picture_faults.OUTPUT}"
    model = _model(size, _FEATURES + _SCORES, output, asdict(weights))
    helper.set_model_props(model, {_FAULTS_KEY: "\n".join(faults)})
    return model


def runner(graph: onnx.ModelProto) -> Callable[[np.ndarray], np.ndarray]:
    """From images to the graph's output, a few at a time so that the work stays in the cache."""
    session = open_session(graph.SerializeToString(), threads=1)
    return lambda images: np.concatenate(
        [session.run(None, {INPUT: images[at : at + 8]})[0] for at in range(0, len(images), 8)]
    )


def fault_names(check: onnx.ModelProto) -> list[str]:
    """For `ModelInfo.picture_faults`."""
    return {entry.key: entry.value for entry in check.metadata_props}[_FAULTS_KEY].split("\n")


def attached(model: onnx.ModelProto, part: onnx.ModelProto) -> onnx.ModelProto:
    """A copy of `model` with the outputs of `part`, whose inputs it has under the same names."""
    prefix = f"{part.graph.name}/"
    apart = compose.add_prefix_graph(part.graph, prefix, rename_inputs=False, rename_outputs=False)
    joined = onnx.ModelProto()
    joined.CopyFrom(model)
    joined.graph.node.extend(apart.node)
    joined.graph.initializer.extend(apart.initializer)
    joined.graph.output.extend(apart.output)
    return joined


with_picture_check = attached  # the check reads the same `image` as the model
