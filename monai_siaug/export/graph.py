"""Joining a trunk, its calibration and the unfamiliarity into the one file that is deployed."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from monai_siaug.deployed import model_file
from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.export.unfamiliarity import Unfamiliarity
from monai_siaug.stats.calibration import Calibration

_TAIL = """tail () => () {
    scaled_evidence = Mul(evidence, calibration_slope)
    activation_maps = Add(scaled_evidence, calibration_offset)
    pooled_maps = GlobalAveragePool(activation_maps)
    logits = Flatten(pooled_maps)
    probabilities = Sigmoid(logits)

    centred = Sub(appearance, centre)
    white = MatMul(centred, whitening)
    unfamiliarity = ReduceL2<keepdims = 0>(white, across)
}"""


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


_RECALIBRATION = """recalibration () => () {
    # A float32 probability may be exactly 0 or 1, whose logit is not finite.
    X_p = Clip(X_probabilities, X_least, X_most)
    X_q = Sub(X_one, X_p)
    X_odds = Div(X_p, X_q)
    X_logits = Log(X_odds)
    X_scaled = Mul(X_logits, X_slope)
    X_calibrated = Add(X_scaled, X_offset)
    probabilities = Sigmoid(X_calibrated)
    X_scaled_maps = Mul(X_activation_maps, X_map_slope)
    activation_maps = Add(X_scaled_maps, X_map_offset)
}"""
PROBABILITY_RANGE = (1e-30, 1 - 2**-24)


def recalibrate(model: onnx.ModelProto, calibration: Calibration) -> None:
    """Put another calibration behind the outputs, whatever the graph that computes them."""
    graph = model.graph
    prefix = f"site{len(graph.node)}_"  # differs from that of any earlier round
    for node in graph.node:
        for names in (node.input, node.output):
            for position, name in enumerate(names):
                if name in (model_file.PROBABILITIES, model_file.ACTIVATION_MAPS):
                    names[position] = prefix + name
    constants = {
        **dict(zip(["least", "most", "one"], [*PROBABILITY_RANGE, 1], strict=True)),
        **calibration._asdict(),
        **{f"map_{name}": line[:, None, None] for name, line in calibration._asdict().items()},
    }
    for name, value in constants.items():
        graph.initializer.append(numpy_helper.from_array(np.asarray(value, np.float32), prefix + name))
    graph.node.extend(onnx.parser.parse_graph(_RECALIBRATION.replace("X_", prefix)).node)


def save(model: onnx.ModelProto, info: ModelInfo, file: Path) -> None:
    helper.set_model_props(model, {model_file.METADATA_KEY: info.to_json()})
    onnx.checker.check_model(model)
    onnx.save(model, file, "protobuf")
