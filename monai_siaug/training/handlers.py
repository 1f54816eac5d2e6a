"""Ignite handlers that tell the user early how a run is going."""

import sys

import torch
from ignite.engine import Events
from tqdm import tqdm

from monai_siaug.training import distributed
from monai_siaug.training.trainer import ResumableTrainer, RunFailed


class Progress:
    """Images per second and time left: a bar on a terminal, a line now and then in a log."""

    def attach(self, trainer: ResumableTrainer) -> None:
        if distributed.is_writer():
            trainer.add_event_handler(Events.STARTED, self._start)
            trainer.add_event_handler(Events.ITERATION_COMPLETED, self._advance)

    def _start(self, trainer: ResumableTrainer) -> None:
        size = trainer.batches.batch_size
        self.bar = tqdm(
            desc=trainer.output_dir.name,
            initial=trainer.state.iteration * size,
            total=trainer.batches.steps * size,
            unit=" images",
            mininterval=0.5 if sys.stderr.isatty() else 30,
            maxinterval=60,
            bar_format="{desc} {percentage:3.0f}% {rate_noinv_fmt}, {remaining} left{postfix}"
            + ("" if sys.stderr.isatty() else "\n"),
        )

    def _advance(self, trainer: ResumableTrainer) -> None:
        if trainer.state.iteration % len(trainer.batches) == 0:
            latest = {name: value for row in trainer.history.epochs for name, value in row.items() if value}
            self.bar.set_postfix(latest, refresh=False)
        self.bar.update(trainer.batches.batch_size)
        if trainer.state.iteration == trainer.batches.steps:
            self.bar.close()


class Alarm:
    """Stops a run whose loss is not finite or whose embeddings have collapsed.

    Healthy embeddings can start out alike, so only a spread that stays low for `patience` looks counts.
    """

    def __init__(self, every: int = 20, least_spread: float = 0.1, patience: int = 10) -> None:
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
        if self.low_looks >= self.patience:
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
