"""Joining a trunk, its calibration and the unfamiliarity into the one file that is deployed."""

from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scipy.special import expit

from monai_siaug.deployed import model_file
from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.export.unfamiliarity import Unfamiliarity

_TAIL = """tail () => () {
    scaled_evidence = Mul(evidence, calibration_slope)
    activation_maps = Add(scaled_evidence, calibration_offset)
    pooled_maps = GlobalAveragePool(activation_maps)
    logits = Flatten(pooled_maps)
    probabilities = Sigmoid(logits)

    centred = Sub(appearance, centre)
    white = MatMul(centred, whitening)
    mahalanobis = ReduceL2<keepdims = 0>(white, across)
    towards_faults = MatMul(white, faults)
    towards_nearest_fault = ReduceMax<keepdims = 0>(towards_faults, across)
    unfamiliarity = Max(mahalanobis, towards_nearest_fault)
}"""


class Calibration(NamedTuple):
    """A line for each label, from a trunk's logit to the calibrated one."""

    slope: np.ndarray
    offset: np.ndarray

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return expit(self.slope * logits + self.offset)


def assemble(
    trunk: onnx.ModelProto, calibration: Calibration, unfamiliarity: Unfamiliarity
) -> onnx.ModelProto:
    model = onnx.ModelProto()
    model.CopyFrom(trunk)
    graph = model.graph
    constants = {
        "calibration_slope": calibration.slope[:, None, None],
        "calibration_offset": calibration.offset[:, None, None],
        "across": np.array([1]),
        **asdict(unfamiliarity),
    }
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    graph.node.extend(onnx.parser.parse_graph(_TAIL).node)
    (labels, *grid), (features,), _ = (
        [side.dim_value for side in output.type.tensor_type.shape.dim[1:]] for output in graph.output
    )
    shapes = {
        model_file.PROBABILITIES: ["n", labels],
        model_file.UNFAMILIARITY: ["n"],
        model_file.EMBEDDING: ["n", features],
        model_file.ACTIVATION_MAPS: ["n", labels, *grid],
    }
    del graph.output[:]
    for name, shape in shapes.items():
        graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
    return model


def save(model: onnx.ModelProto, info: ModelInfo, file: Path) -> None:
    helper.set_model_props(model, {model_file.METADATA_KEY: info.to_json()})
    onnx.checker.check_model(model)
    onnx.save(model, file)
