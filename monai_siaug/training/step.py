"""One optimisation step: under DDP on several ranks, as a replayed CUDA graph on a single GPU."""

import warnings

import torch
import torch.distributed as dist
from monai.inferers import Inferer
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from monai_siaug.training.hardware import Hardware
from monai_siaug.training.optimisation import Optimiser

# Compilation, cuDNN's tuning and the optimiser's state must all exist before a capture.
STEPS_BEFORE_CAPTURE = 3


class TrainingStep:
    """`network(*inputs)` returns named scalars, of which "loss" is minimised."""

    def __init__(
        self, network: nn.Module, optimiser: Optimiser, inferer: Inferer, hardware: Hardware
    ) -> None:
        self.optimiser, self.inferer, self.hardware = optimiser, inferer, hardware
        self.network = network
        if dist.is_initialized():
            # With synchronised batch norm the buffers agree already; on CPUs `_step` makes them.
            # A static graph lets a library's network hold weights that our features do not use.
            # `broadcast_buffers`' successor is not in torch 2.11.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                self.network = DistributedDataParallel(
                    network, broadcast_buffers=False, gradient_as_bucket_view=True, static_graph=True
                )
        self.calls = 0
        if hardware.on_gpu and not dist.is_initialized():
            self.graph, self.side_stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, inputs: tuple[Tensor, ...]) -> dict[str, Tensor]:
        self.calls += 1
        if not self.hardware.on_gpu or dist.is_initialized():
            return self._step(inputs)
        if self.calls <= STEPS_BEFORE_CAPTURE:
            torch.cuda.synchronize()
            with torch.cuda.stream(self.side_stream):
                outputs = self._step(inputs)
            torch.cuda.synchronize()
            return outputs
        if self.calls == STEPS_BEFORE_CAPTURE + 1:
            self.inputs = tuple(tensor.clone() for tensor in inputs)
            with torch.cuda.graph(self.graph, stream=self.side_stream):
                self.outputs = self._step(self.inputs)
        for fixed, tensor in zip(self.inputs, inputs, strict=True):
            fixed.copy_(tensor)
        self.graph.replay()
        return self.outputs

    def _step(self, inputs: tuple[Tensor, ...]) -> dict[str, Tensor]:
        self.optimiser.inner.zero_grad()
        with self.hardware.autocast():
            outputs = self.inferer(inputs[0], self.network, *inputs[1:])
        outputs["loss"].backward()
        self.optimiser.step()
        if dist.is_initialized() and not self.hardware.on_gpu:
            for buffer in self.network.buffers():
                dist.broadcast(buffer, 0)
        return {name: value.detach() for name, value in outputs.items()}
