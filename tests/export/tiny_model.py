"""A small model file that keeps the exported file's contract, built without torch."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from monai_siaug.deployed import model_file
from monai_siaug.deployed.model_file import ModelInfo

GRID = 4


def write_tiny_model(path, labels, size=32, seed=0, *, weights=None, **info):
    """Write a linear model over a 4 x 4 grid of mean brightnesses, and return its path.

    Each label weighs the grid with its row of `weights` ([labels, 16], random by default).
    Unfamiliarity is the distance of the mean brightness from mid grey, so at most 0.5: under the
    default limit nothing is unfamiliar. `info` overrides fields of ModelInfo.
    """
    if weights is None:
        weights = np.random.default_rng(seed).normal(0, 16, (len(labels), GRID * GRID))
    cell = [size // GRID] * 2
    constants = {
        "weights": np.asarray(weights, np.float32).reshape(1, len(labels), GRID, GRID),
        "mid_grey": np.float32(0.5),
        "plane": np.array([2, 3]),
        "row": np.array([1]),
    }
    node = helper.make_node
    nodes = [
        node("AveragePool", [model_file.INPUT], ["cells"], kernel_shape=cell, strides=cell),
        node("Sub", ["cells", "mid_grey"], ["centred"]),
        node("Flatten", ["centred"], [model_file.EMBEDDING]),
        node("Mul", ["centred", "weights"], [model_file.ACTIVATION_MAPS]),
        node("ReduceMean", [model_file.ACTIVATION_MAPS, "plane"], ["logits"], keepdims=0),
        node("Sigmoid", ["logits"], [model_file.PROBABILITIES]),
        node("ReduceMean", [model_file.EMBEDDING, "row"], ["brightness"], keepdims=0),
        node("Abs", ["brightness"], [model_file.UNFAMILIARITY]),
    ]
    shapes = {
        model_file.PROBABILITIES: ["n", len(labels)],
        model_file.UNFAMILIARITY: ["n"],
        model_file.EMBEDDING: ["n", GRID * GRID],
        model_file.ACTIVATION_MAPS: ["n", len(labels), GRID, GRID],
    }
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(model_file.INPUT, TensorProto.FLOAT, ["n", 1, size, size])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    fields = {"thresholds": dict.fromkeys(labels, 0.5), "unfamiliar_limit": 1.0, **info}
    metadata = ModelInfo(labels=list(labels), size=size, **fields).to_json()
    helper.set_model_props(model, {model_file.METADATA_KEY: metadata})
    onnx.checker.check_model(model, full_check=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path
