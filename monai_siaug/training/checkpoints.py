"""Saving a run often enough, and picking it up again."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from ignite.engine import Events
from tqdm import tqdm

from monai_siaug.classifiers.weights import read_record, write_record
from monai_siaug.errors import SiaugError
from monai_siaug.storage.code_hash import code_hash
from monai_siaug.training import distributed

if TYPE_CHECKING:
    from monai_siaug.training.trainer import ResumableTrainer


def checkpoint_dir(output_dir: Path) -> Path:
    """Beside the output, which DVC deletes before every attempt."""
    return output_dir.parent / ".checkpoints" / output_dir.name


class Checkpoints:
    """An unfinished run is kept under its fingerprint, so other settings neither resume nor replace it.

    The last finished run is kept too: a kill just before DVC records the result must not cost the run.
    """

    def __init__(self, output_dir: Path, seconds: float) -> None:
        self.folder = checkpoint_dir(output_dir)
        self.finished = self.folder / "finished.pt"
        self.seconds = seconds
        self.last_save = time.monotonic()
        self.terminating = False

    def attach(self, trainer: "ResumableTrainer") -> None:
        trainer.add_event_handler(Events.ITERATION_COMPLETED, self._after_step)

    def restore(self, trainer: "ResumableTrainer") -> int:
        """Load this run's checkpoint, if there is one, and return the number of steps done."""
        step = 0
        for path in (self._unfinished(trainer), self.finished):
            record = read_record(path) if path.exists() else {}
            outdated = path == self.finished and record.get("code") != code_hash(trainer.section)
            if record.get("fingerprint") == trainer.fingerprint and not outdated:
                for name, state in record["parts"].items():
                    trainer.parts[name].load_state_dict(state)
                step = record["step"]
                break
        if distributed.on_any_rank(float(distributed.mean_over_ranks(torch.tensor(step))) != step):
            raise SiaugError(
                f"The nodes see different checkpoints in {self.folder}. It must be shared storage."
            )
        if step and distributed.is_writer():
            tqdm.write(f"Resuming {trainer.output_dir} at step {step} of {trainer.batches.steps}.")
        return step

    @contextmanager
    def saving_on_sigterm(self) -> Iterator[None]:
        previous = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "terminating", True))
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, previous)

    def _unfinished(self, trainer: "ResumableTrainer") -> Path:
        return self.folder / f"{trainer.fingerprint}.pt"

    def _after_step(self, trainer: "ResumableTrainer") -> None:
        step = trainer.state.iteration
        stopping = distributed.on_any_rank(self.terminating)
        due = stopping or step == trainer.batches.steps or time.monotonic() - self.last_save >= self.seconds
        if due and distributed.is_writer():
            self._save(trainer)
            self.last_save = time.monotonic()
        if stopping:
            distributed.on_any_rank(True)  # an early exit makes torchrun kill the rank that is saving
            tqdm.write(f"Stopped at step {step} and saved. Run the same command to carry on.")
            raise SystemExit(128 + signal.SIGTERM)

    def _save(self, trainer: "ResumableTrainer") -> None:
        if not all(weight.isfinite().all() for weight in trainer.network.parameters()):
            raise trainer.diverged()
        done = trainer.state.iteration == trainer.batches.steps
        parts = {name: part for name, part in trainer.parts.items() if not (done and name == "optimiser")}
        record = {
            "fingerprint": trainer.fingerprint,
            "code": code_hash(trainer.section),
            "step": trainer.state.iteration,
            "parts": {name: part.state_dict() for name, part in parts.items()},
        }
        try:
            write_record(record, self.finished if done else self._unfinished(trainer))
        except OSError as error:
            raise SiaugError(
                f"Could not save a checkpoint in {self.folder}: {error.strerror}. Any earlier one is whole; "
                "make room and run the same command to carry on."
            ) from None
        if done:
            self._unfinished(trainer).unlink(missing_ok=True)
