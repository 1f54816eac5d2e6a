"""The MONAI engine behind pretraining and fine-tuning. It carries on from any step, bit for bit."""

import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
import torch.distributed as dist
from ignite.engine import Events
from monai.engines import Trainer
from monai.inferers import Inferer
from torch import Tensor, nn
from tqdm import tqdm

from monai_siaug.encoders.encoder import Encoder
from monai_siaug.encoders.torch_files import state_hash
from monai_siaug.errors import SiaugError
from monai_siaug.params.recipe import Recipe
from monai_siaug.storage.code_hash import code_hash
from monai_siaug.training import distributed
from monai_siaug.training.batches import Batches
from monai_siaug.training.checkpoints import Checkpoints
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.history import History
from monai_siaug.training.optimisation import Optimiser
from monai_siaug.training.step import TrainingStep


class RunFailed(SiaugError):
    """Training went wrong through its settings. A study records `kind` as the cell's result."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class ResumableTrainer(Trainer):
    """Subclasses name their section of params.yaml, and say how to validate and what to save."""

    section: str

    def __init__(
        self,
        network: nn.Module,
        recipe: Recipe,
        train_data_loader: Batches,
        views: Callable[[Tensor, Tensor], tuple[Tensor, ...]],
        inferer: Inferer,
        hardware: Hardware,
        max_epochs: int,
        output_dir: Path | str,
        train_handlers: Sequence[Any] = (),
    ) -> None:
        super().__init__(hardware.device, max_epochs, train_data_loader, decollate=False)
        self.logger.disabled = True  # Ignite would repeat every error that the command prints
        self.batches, self.views, self.inferer, self.hardware = train_data_loader, views, inferer, hardware
        self.output_dir = Path(output_dir)
        self.checkpoints = Checkpoints(
            self.output_dir, self._fingerprint(network, recipe), code_hash(self.section)
        )
        if hardware.on_gpu and dist.is_initialized():
            network = nn.SyncBatchNorm.convert_sync_batchnorm(network)
        self.network = hardware.place(network).train()
        self.optimiser = Optimiser(self.network, recipe, self.batches.batch_size, self.batches.steps)
        self.history = History(self.output_dir, hardware.runtime.loggers)
        self.parts: dict[str, Any] = {
            "network": self.network,
            "optimiser": self.optimiser,
            "history": self.history,
        }
        self.last_save, self.terminating = time.monotonic(), False
        self.step: TrainingStep | None = None
        self.add_event_handler(Events.ITERATION_COMPLETED(every=len(self.batches)), self._end_epoch)
        for handler in train_handlers:
            handler.attach(self)
        self.add_event_handler(Events.ITERATION_COMPLETED, self._save_if_due)

    def validate(self, epoch: int) -> float | None:
        """Validation AUROC, or None where this epoch is not worth the time."""
        raise NotImplementedError

    def save_result(self) -> None:
        raise NotImplementedError

    def run(self) -> None:  # type: ignore[override]
        with distributed.writer_lock(self.checkpoints.folder):
            step, done = self.checkpoints.restore(self.parts, self.batches.batch_size)
            if step and distributed.is_writer():
                where = "is trained already" if done else f"resumes at step {step} of {self.batches.steps}"
                tqdm.write(f"{self.output_dir} {where}.")
            self.state.iteration = self.batches.first_step = step
            self.state.epoch = step // len(self.batches)
            self.history.open()
            previous = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "terminating", True))
            try:
                if not done:
                    super().run()
            except torch.OutOfMemoryError:
                raise SiaugError(
                    f"The GPU ran out of memory. Lower {self.section}.batch_size "
                    f"(now {self.batches.batch_size}), set runtime.pixels to stream, or use more GPUs."
                ) from None
            finally:
                signal.signal(signal.SIGTERM, previous)
                self.history.close()
            if distributed.is_writer():
                self.save_result()

    def _iteration(self, engine: Any, batchdata: Any) -> dict[str, Tensor]:
        step = self.state.iteration - 1
        self._reseed(step)
        inputs = self.views(*batchdata)
        if self.step is None:
            pixels = self.batches.steps * sum(view.numel() for view in inputs)
            if self.hardware.compiles(pixels):
                cast(Encoder, self.network.encoder).compile_maps()
            self.step = TrainingStep(self.network, self.optimiser, self.inferer, self.hardware)
        self.optimiser.schedule(step)
        outputs = self.step(inputs)
        self.history.add_step(outputs)
        return outputs

    def _save_if_due(self) -> None:
        step, stopping = self.state.iteration, distributed.on_any_rank(self.terminating)
        done = step == self.batches.steps
        overdue = time.monotonic() - self.last_save >= self.hardware.runtime.checkpoint_seconds
        if (stopping or done or overdue) and distributed.is_writer():
            if not all(weight.isfinite().all() for weight in self.network.parameters()):
                raise self.diverged()
            self.checkpoints.save(self.parts, self.batches.batch_size, step, done)
            self.last_save = time.monotonic()
        if stopping:
            distributed.on_any_rank(True)  # an early exit makes torchrun kill the rank that is saving
            tqdm.write(f"Stopped at step {step} and saved. Run the same command to carry on.")
            raise SystemExit(128 + signal.SIGTERM)

    def _reseed(self, step: int) -> None:
        """Randomness follows from the step, so a checkpoint needs no generator state."""
        seed = int(
            np.random.SeedSequence([self.batches.seed, step, distributed.rank(), 1]).generate_state(1)[0]
        )
        torch.default_generator.manual_seed(seed)
        if self.hardware.on_gpu:
            torch.cuda.manual_seed(seed)

    def _end_epoch(self) -> None:
        epoch = self.state.iteration // len(self.batches)
        means = self.history.epoch_means()
        if not np.isfinite(means["loss"]):
            raise self.diverged()
        row = {"epoch": epoch, **means, "learning_rate": self.optimiser.learning_rate}
        self.history.add_epoch({**row, "validation_auroc": self.validate(epoch)})

    def diverged(self) -> RunFailed:
        return RunFailed(
            "diverged",
            f"The loss is no longer finite at step {self.state.iteration}. "
            f"Lower {self.section}.learning_rate (now {self.optimiser.recipe.learning_rate:g}), "
            "or set runtime.precision to float32.",
        )

    def _fingerprint(self, network: nn.Module, recipe: Recipe) -> str:
        """Of all that decides the result. Taken from the objects, so it sees a bundle's overrides too."""
        batches, runtime = self.batches, self.hardware.runtime
        settings = [
            (name, value)
            for module in network.modules()
            for name, value in sorted(vars(module).items())
            if isinstance(value, int | float | str) and name != "training" and not name.startswith("_")
        ]
        learning = [weight.requires_grad for weight in network.parameters()]
        run = (batches.cohort.fingerprint(), batches.asked_size, batches.epochs, batches.seed)
        arithmetic = (runtime.precision, runtime.deterministic)
        return state_hash(
            network, settings, learning, run, arithmetic, recipe, self.views, self.selection_data()
        )

    def selection_data(self) -> str:
        """The fingerprint of any validation data that decide the result."""
        return ""
