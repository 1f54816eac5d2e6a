"""The model's `drift` output: the few numbers of each picture that `siaug monitor` follows."""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import numpy_helper
from scipy.linalg import block_diag
from sklearn.utils.extmath import randomized_svd

from monai_siaug.deployed.model_file import EMBEDDING, INPUT, UNFAMILIARITY, as_input
from monai_siaug.deployed.picture_faults import DRIFT
from monai_siaug.screening.graph import area_weights, attached, runner

MOST_AXES = 12
IMAGES_PER_AXIS = 10  # or the axes would trace single patients
SIDE, LEVELS, GAMMA = 32, 16, 1.25

# Contrast, the mean excess over each grey level (the first is brightness), and the brightness of 16 regions.
_EXPOSURE = f"""
    rows = MatMul(shrink, {INPUT})
    small = MatMul(rows, shrink_across)
    mean = GlobalAveragePool(small)
    offsets = Sub(small, mean)
    spreads = Abs(offsets)
    over = Sub(small, levels)
    excess = Relu(over)
    planes = Concat<axis = 1>(spreads, excess)
    means = GlobalAveragePool(planes)
    histogram = Flatten(means)
    cells = AveragePool<kernel_shape = [8, 8], strides = [8, 8]>(small)
    regions = Flatten(cells)
    exposure = Concat<axis = 1>(histogram, regions)
"""
_DRIFT = f"""
    across = Constant<value_ints = [1]>()
    distance = Unsqueeze({UNFAMILIARITY}, across)
    known = Concat<axis = 1>(exposure, distance, {EMBEDDING})
    {DRIFT} = Gemm(known, weight, bias)
"""


def _graph(size: int, more_inputs: str, nodes: str, output: str, **constants: np.ndarray) -> onnx.ModelProto:
    part = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 18]> drift (float[n, 1, {size}, {size}] {INPUT}{more_inputs}) '
        f"=> (float[n, signals] {output}) {{ {nodes} }}"
    )
    shrink, levels = area_weights(size, SIDE), np.arange(LEVELS)[:, None, None] / LEVELS
    constants |= {"shrink": shrink, "shrink_across": shrink.T, "levels": levels}
    part.graph.initializer.extend(
        numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()
    )
    return part


def _tone_curve(darker: np.ndarray, lighter: np.ndarray) -> np.ndarray:
    """Fisher's discriminant, along which image processing moves a picture more than patients differ."""
    scatter = np.cov(darker, rowvar=False, bias=True) + np.cov(lighter, rowvar=False, bias=True)
    scatter += np.eye(len(scatter)) * (1e-4 * scatter.diagonal().mean() + 1e-12)
    return np.linalg.solve(scatter, (lighter - darker).mean(axis=0))


def with_drift(
    model: onnx.ModelProto, batches: Iterable[np.ndarray], embedding: np.ndarray, distances: np.ndarray
) -> tuple[onnx.ModelProto, np.ndarray]:
    """The model with the output, and that output for the reference images.

    Those come as batches of pictures, and as the model's embedding and unfamiliarity of them. The output
    holds stats.drift.PICTURE_SIGNALS, and then the embedding's principal components.
    """
    size = model.graph.input[0].type.tensor_type.shape.dim[-1].dim_value
    describe = runner(_graph(size, "", _EXPOSURE, "exposure"))
    described = [
        [describe(each**gamma) for gamma in (1, GAMMA, 1 / GAMMA)] for each in map(as_input, batches)
    ]
    exposure, darker, lighter = np.concatenate(described, axis=1)
    tone = _tone_curve(darker, lighter)
    count = np.clip(len(embedding) // IMAGES_PER_AXIS, 1, MOST_AXES)
    axes = randomized_svd(embedding - embedding.mean(axis=0), count, random_state=0)[2].T
    contrast, brightness = np.eye(len(tone))[:2]

    # Numbers without a unit of their own are given in the reference's standard deviations.
    weight = block_diag(np.c_[brightness, contrast, tone], 1, axes)
    known = np.c_[exposure, distances, embedding]
    unitless = np.r_[False, False, True, False, [True] * count]
    weight[:, unitless] /= (known @ weight[:, unitless]).std(axis=0) + 1e-6
    bias = -known.mean(axis=0) @ weight * unitless
    inputs = f", float[n, features] {EMBEDDING}, float[n] {UNFAMILIARITY}"
    part = _graph(size, inputs, _EXPOSURE + _DRIFT, DRIFT, weight=weight, bias=bias)
    return attached(model, part), known @ weight + bias
