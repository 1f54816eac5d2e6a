"""Rewriting a trunk's convolutions in 8 bits. The stem and the residual sums stay in float.

ONNX Runtime's fast kernel takes one step size for a whole tensor. Channels differ tenfold in range, so we
tell it that every step is 1, and fold each channel's own step into the weights on either side.
"""

from collections.abc import Collection

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from monai_siaug.export.activations import Activations, blocks
from monai_siaug.export.rounding import round_weights

LEVELS = 255
HEADROOM = 1.1  # new images go past the range of those observed, and clipping costs more than rounding
_ONE, _ZERO = "unit_step", "zero_point"


class Quantiser:
    def __init__(self, trunk: onnx.ModelProto, seen: Activations) -> None:
        self._trunk, self._seen = trunk, seen
        self._floats = {constant.name: constant for constant in trunk.graph.initializer}
        self._relu_of = {node.input[0]: node.output[0] for node in blocks(trunk) if node.op_type == "Relu"}
        self._constants = dict(self._floats)
        self._constant(_ONE, np.float32(1))
        self._constant(_ZERO, np.uint8(0))
        convolutions = [node for node in blocks(trunk) if node.op_type == "Conv"]
        self._replacements = {node.output[0]: self._convolution(node) for node in convolutions}

    def trunk(self, chosen: Collection[str]) -> onnx.ModelProto:
        """With the convolutions that make the `chosen` tensors in 8 bits."""
        nodes: list[onnx.NodeProto] = []
        for node in self._trunk.graph.node:
            made = {earlier.output[0] for earlier in nodes}
            if node.output[0] in chosen:
                if _bytes_of(node.input[0]) not in made:
                    nodes += self._into_bytes(node.input[0])
                nodes += self._replacements[node.output[0]]
            elif _bytes_of(node.output[0]) not in made:  # or else a ReLU that its convolution has done
                if node.input and node.input[0] not in made and _bytes_of(node.input[0]) in made:
                    nodes += self._from_bytes(node.input[0], self._input_steps(node.input[0]), node.input[0])
                nodes.append(node)
        read = {name for node in nodes for name in node.input}
        constants = [constant for name, constant in self._constants.items() if name in read]
        graph = helper.make_graph(nodes, "int8", self._trunk.graph.input, self._trunk.graph.output, constants)
        return helper.make_model(
            graph, opset_imports=self._trunk.opset_import, ir_version=self._trunk.ir_version
        )

    def _constant(self, name: str, value: np.ndarray | np.generic) -> str:
        self._constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def _input_steps(self, tensor: str) -> np.ndarray:
        """Halfway between one step for all channels and each its own, which would strain the next weights."""
        high = self._seen.high[tensor]
        widest = high.max() + 1e-6
        return widest * np.sqrt(np.maximum(high / widest, 0.03)) * HEADROOM / LEVELS

    def _into_bytes(self, tensor: str) -> list[onnx.NodeProto]:
        factors = self._constant(f"{tensor}.factors", 1 / self._input_steps(tensor)[:, None, None])
        return [
            helper.make_node("Mul", [tensor, factors], [f"{tensor}.scaled"]),
            helper.make_node("QuantizeLinear", [f"{tensor}.scaled", _ONE, _ZERO], [_bytes_of(tensor)]),
        ]

    def _from_bytes(self, tensor: str, steps: np.ndarray, result: str) -> list[onnx.NodeProto]:
        factors = self._constant(f"{tensor}.steps", steps[:, None, None])
        return [
            helper.make_node("DequantizeLinear", [_bytes_of(tensor), _ONE, _ZERO], [f"{tensor}.levels"]),
            helper.make_node("Mul", [f"{tensor}.levels", factors], [result]),
        ]

    def _convolution(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        name = node.output[0]
        if name in self._relu_of:  # unsigned bytes cannot go below zero, which is the ReLU
            result = self._relu_of[name]
            return [self._byte_convolution(node, result, self._input_steps(result), 0)]
        low, high = HEADROOM * self._seen.low[name], HEADROOM * self._seen.high[name]
        steps = np.maximum(high - low, 0.01 * (high - low).max() + 1e-6) / LEVELS
        offsets = self._constant(f"{name}.low", low[:, None, None])
        return [
            self._byte_convolution(node, name, steps, low),
            *self._from_bytes(name, steps, f"{name}.above_low"),
            helper.make_node("Add", [f"{name}.above_low", offsets], [name]),
        ]

    def _byte_convolution(
        self, node: onnx.NodeProto, result: str, steps: np.ndarray, low: np.ndarray | float
    ) -> onnx.NodeProto:
        """Its output counts `steps` up from `low`."""
        name = node.output[0]
        weight, *bias = (numpy_helper.to_array(self._floats[constant]) for constant in node.input[1:])
        input_steps = torch.from_numpy(self._input_steps(node.input[0]).repeat(weight[0, 0].size))
        exact = torch.tensor(weight).flatten(1) * input_steps
        scatter = self._seen.scatter[name] / input_steps.outer(input_steps)
        # The bias is counted in the weights' steps, and must fit 32 bits even where they are all but zero.
        least_step = torch.from_numpy(np.abs(sum(bias) - low) + steps).float() / 2**28
        rounded, weight_steps = round_weights(exact, scatter, least_step)
        # The bias makes up for what rounding the weights does to the average output.
        drift = (exact - rounded * weight_steps[:, None]) @ (self._seen.mean[name] / input_steps)
        shift = (sum(bias) - low + drift.numpy()) / weight_steps.numpy()
        inputs = [
            *(_bytes_of(node.input[0]), _ONE, _ZERO),
            self._constant(f"{name}.weight", rounded.numpy().reshape(weight.shape)),
            self._constant(f"{name}.weight_steps", weight_steps.numpy() / steps),
            self._constant(f"{name}.weight_zero", np.int8(0)),  # ONNX Runtime fails on a shared one
            *(_ONE, _ZERO),
            self._constant(f"{name}.bias", shift.round().astype(np.int32)),
        ]
        convolution = helper.make_node("QLinearConv", inputs, [_bytes_of(result)])
        convolution.attribute.extend(node.attribute)
        return convolution


def _bytes_of(tensor: str) -> str:
    return f"{tensor}.bytes"
