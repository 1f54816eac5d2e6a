"""Seconds for one image on this machine, from a few steps of each network with random weights."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import nn

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.methods.base.method import build_method
from monai_siaug.params import Params
from monai_siaug.params.candidates import Pretraining
from monai_siaug.params.encoders import EncoderChoice
from monai_siaug.params.recipe import Recipe
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.initial_weights import start_encoder
from monai_siaug.training.optimisation import Optimiser

TIMED_STEPS = 2
SCORED_TOGETHER = 16


@dataclass
class Speeds:
    params: Params
    hardware: Hardware
    _known: dict[str, float] = field(default_factory=dict)

    def training(self, choice: EncoderChoice) -> float:
        batch_size = self.params.for_encoder(choice).finetuning.batch_size
        return self._once("train", choice, lambda: self._steps(self._classifier(choice), batch_size, 1))

    def pretraining(self, job: Pretraining) -> float:
        def measure() -> float:
            method = build_method(job.method, self._classifier(job.encoder).encoder, 10_000, 1000)
            views = 2 + method.local_crops // 4  # a local crop has under a quarter of the pixels
            settings = self.params.pretrain
            return self._steps(method, settings.batch_size, 2, settings.views.size) * views / 2

        return self._once(job.method, job.encoder, measure)

    def scoring(self, choice: EncoderChoice, exported: bool = False) -> float:
        """The exported file runs in float32, on the processor."""
        exported &= self.hardware.on_gpu or self.hardware.bf16

        @torch.no_grad()
        def measure() -> float:
            device = torch.device("cpu") if exported else self.hardware.device
            network = self._classifier(choice).for_inference()
            network = network if exported else self.hardware.place(network)
            images = torch.rand(
                SCORED_TOGETHER, 1, self.params.data.size, self.params.data.size, device=device
            )
            with torch.autocast("cpu", enabled=False) if exported else self.hardware.autocast():
                return _seconds(lambda: network(images).sum()) / SCORED_TOGETHER

        return self._once(f"score {exported}", choice, measure)

    def _once(self, work: str, choice: EncoderChoice, measure: Callable[[], float]) -> float:
        key = work + choice.model_dump_json(exclude={"epochs"})
        if key not in self._known:
            self._known[key] = measure()
        return self._known[key]

    def _classifier(self, choice: EncoderChoice) -> Classifier:
        encoder = start_encoder(self.params.for_encoder(choice).model).freeze(choice.frozen_blocks)
        return Classifier(encoder, [""], self.params.data.size, choice.size)

    def _steps(self, network: nn.Module, batch_size: int, views: int, side: int | None = None) -> float:
        network, side = self.hardware.place(network).train(), side or self.params.data.size
        optimiser = Optimiser(network, Recipe("adamw", 1e-6, 0), batch_size, 1)
        inputs = torch.rand(views, batch_size, 1, side, side, device=self.hardware.device)

        def step() -> torch.Tensor:
            optimiser.inner.zero_grad()
            with self.hardware.autocast():
                output = network(*inputs)
            (loss := output["loss"] if isinstance(output, dict) else output.mean()).backward()
            optimiser.step()
            return loss

        try:
            return _seconds(step) / batch_size
        except torch.OutOfMemoryError:  # the run itself says what to change
            return 0


def _seconds(work: Callable[[], torch.Tensor]) -> float:
    times = []
    for _ in range(1 + TIMED_STEPS):
        began = time.perf_counter()
        work().item()  # waits for a GPU
        times.append(time.perf_counter() - began)
    return min(times[1:])
