"""The MONAI engine behind pretraining and fine-tuning. It carries on from any step, bit for bit."""

import hashlib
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

from monai_siaug.errors import SiaugError
from monai_siaug.training import distributed
from monai_siaug.training.batches import Batches
from monai_siaug.training.checkpoints import Checkpoints
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.history import History
from monai_siaug.training.optimisation import Optimiser, Recipe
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
        self.fingerprint = self._fingerprint(network, recipe)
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
        self.checkpoints = Checkpoints(self.output_dir, hardware.runtime.checkpoint_seconds)
        self.update: TrainingStep | None = None
        self.add_event_handler(Events.ITERATION_COMPLETED(every=len(self.batches)), self._end_epoch)
        for handler in (*train_handlers, self.checkpoints):
            handler.attach(self)

    def validate(self, epoch: int) -> float | None:
        """Validation AUROC, or None where this epoch is not worth the time."""
        raise NotImplementedError

    def save_result(self) -> None:
        raise NotImplementedError

    def run(self) -> None:  # type: ignore[override]
        with distributed.writer_lock(self.output_dir):
            self.state.iteration = self.batches.first_step = self.checkpoints.restore(self)
            self.state.epoch = self.state.iteration // len(self.batches)
            self.history.open()
            try:
                if self.state.iteration < self.batches.steps:
                    with self.checkpoints.saving_on_sigterm():
                        super().run()
            except torch.OutOfMemoryError:
                raise SiaugError(
                    f"The GPU ran out of memory. Lower {self.section}.batch_size "
                    f"(now {self.batches.batch_size}), set runtime.pixels to stream, or use more GPUs."
                ) from None
            finally:
                self.history.close()
            if distributed.is_writer():
                self.save_result()

    def _iteration(self, engine: Any, batchdata: Any) -> dict[str, Tensor]:
        step = self.state.iteration - 1
        self._reseed(step)
        inputs = self.views(*batchdata)
        if self.update is None:
            pixels = self.batches.steps * sum(view.numel() for view in inputs)
            if self.hardware.compiles(pixels):
                cast(nn.Module, self.network.encoder).compile(dynamic=False)
            self.update = TrainingStep(self.network, self.optimiser, self.inferer, self.hardware)
        self.optimiser.schedule(step)
        outputs = self.update(inputs)
        self.history.add_step(outputs)
        return outputs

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
        run = (batches.cohort.fingerprint(), batches.batch_size, batches.epochs, batches.seed)
        arithmetic = (runtime.precision, runtime.deterministic)
        facts = (settings, run, arithmetic, recipe, self.views, self.selection_data())
        digest = hashlib.sha256(repr(facts).encode())
        for tensor in network.state_dict().values():
            digest.update(tensor.cpu().contiguous().numpy().tobytes())
        return digest.hexdigest()[:16]

    def selection_data(self) -> str:
        """The fingerprint of any validation data that decide the result."""
        return ""
