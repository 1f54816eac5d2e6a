"""Ignite handlers that tell the user early how a run is going."""

import sys
import time

import torch
from ignite.engine import Events
from tqdm import tqdm

from monai_siaug.training import distributed
from monai_siaug.training.trainer import ResumableTrainer, RunFailed

SHOWN = {"loss": "loss", "spread": "spread", "validation_auroc": "AUROC"}


class Progress:
    """Images per second and time left: one line rewritten on a terminal, a line now and then in a log."""

    def attach(self, trainer: ResumableTrainer) -> None:
        if distributed.is_writer():
            trainer.add_event_handler(Events.STARTED, self._start)
            trainer.add_event_handler(Events.ITERATION_COMPLETED, self._advance)

    def _start(self, trainer: ResumableTrainer) -> None:
        self.on_terminal = sys.stderr.isatty()
        self.shown_at, self.shown_step = time.monotonic(), trainer.state.iteration

    def _advance(self, trainer: ResumableTrainer) -> None:
        step, steps = trainer.state.iteration, trainer.batches.steps
        seconds = time.monotonic() - self.shown_at
        if seconds < (2 if self.on_terminal else 30) and step < steps:
            return
        pace = (step - self.shown_step) / seconds
        self.shown_at, self.shown_step = time.monotonic(), step
        latest = {name: value for row in trainer.history.epochs for name, value in row.items() if value}
        parts = [
            f"{trainer.output_dir.name} {step / steps:.0%}",
            f"{pace * trainer.batches.batch_size:,.0f} images/s",
            f"{tqdm.format_interval((steps - step) / pace)} left",
            *(f"{short} {latest[name]:.3f}" for name, short in SHOWN.items() if name in latest),
        ]
        end = "\r" if self.on_terminal and step < steps else "\n"
        print(", ".join(parts) + "\x1b[K" * self.on_terminal, end=end, file=sys.stderr, flush=True)


class Alarm:
    """Stops a run whose loss is not finite or whose embeddings have collapsed.

    Healthy embeddings can start out alike, so the spread must stay low for ten looks, and for the
    share `patience` of the run.
    """

    def __init__(self, every: int = 20, least_spread: float = 0.1, patience: float = 0.02) -> None:
        self.every, self.least_spread, self.patience = every, least_spread, patience
        self.low_looks = 0

    def attach(self, trainer: ResumableTrainer) -> None:
        trainer.parts["alarm"] = self
        trainer.add_event_handler(Events.ITERATION_COMPLETED(every=self.every), self._look)

    def _look(self, trainer: ResumableTrainer) -> None:
        outputs = trainer.state.output
        means = dict(
            zip(outputs, distributed.mean_over_ranks(torch.stack(list(outputs.values()))), strict=True)
        )
        if not means["loss"].isfinite():
            raise trainer.diverged()
        self.low_looks = self.low_looks + 1 if means.get("spread", 1) < self.least_spread else 0
        if self.low_looks >= max(10, self.patience * trainer.batches.steps / self.every):
            raise RunFailed(
                "collapsed",
                f"Pretraining collapsed by step {trainer.state.iteration}: all images get the same embedding "
                f"(spread {means['spread']:.3f}). Keep crop among pretrain.views.augmentations, lower "
                "pretrain.learning_rate, or choose simclr in pretrain.methods.",
            )

    def state_dict(self) -> dict[str, int]:
        return {"low_looks": self.low_looks}

    def load_state_dict(self, saved: dict[str, int]) -> None:
        self.low_looks = saved["low_looks"]
