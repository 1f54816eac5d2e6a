"""A run's figures per epoch: kept in its checkpoints, and mirrored to history.csv and the loggers."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from monai_siaug.storage.atomic import replacing
from monai_siaug.training import distributed


class History:
    def __init__(self, output_dir: Path, loggers: Sequence[str]) -> None:
        self.output_dir = output_dir
        self.loggers = loggers if distributed.is_writer() else ()
        self.epochs: list[dict[str, float | None]] = []
        # Summed on the device: reading a loss back at every step would leave the GPU idle.
        self.sums: dict[str, Tensor] = {}
        self.steps = 0
        self.live: Any = None
        self.board: Any = None

    def add_step(self, outputs: dict[str, Tensor]) -> None:
        for name, value in outputs.items():
            self.sums[name] = value + self.sums.get(name, 0)
        self.steps += 1

    def epoch_means(self) -> dict[str, float]:
        means = distributed.mean_over_ranks(torch.stack(list(self.sums.values()))) / self.steps
        return dict(zip(self.sums, means.tolist(), strict=True))

    def add_epoch(self, row: dict[str, float | None]) -> None:
        self.epochs.append(row)
        self.sums, self.steps = {}, 0
        self._log(row)
        self._write_table()

    def open(self) -> None:
        """Start the logs afresh from the checkpoint, so that they hold no epoch that a kill undid."""
        if "dvclive" in self.loggers:
            from dvclive import Live

            logging.getLogger("dvclive").setLevel(logging.ERROR)
            self.live = Live(str(self.output_dir / "dvclive"), save_dvc_exp=False, dvcyaml=False)
        if "tensorboard" in self.loggers:
            from torch.utils.tensorboard import SummaryWriter

            self.board = SummaryWriter(str(self.output_dir / "tensorboard"), purge_step=0)
        for row in self.epochs:
            self._log(row)
        self._write_table()

    def close(self) -> None:
        if self.board:
            self.board.close()

    def _log(self, row: dict[str, float | None]) -> None:
        figures = {name: value for name, value in row.items() if name != "epoch" and value is not None}
        if self.live:
            self.live.step = row["epoch"]
            for name, value in figures.items():
                self.live.log_metric(name, value)
            self.live.make_summary()
        if self.board:
            for name, value in figures.items():
                self.board.add_scalar(name, value, row["epoch"])

    def _write_table(self) -> None:
        if self.epochs and distributed.is_writer():
            with replacing(self.output_dir / "history.csv") as scratch:
                pd.DataFrame(self.epochs).to_csv(scratch, index=False)

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": self.epochs, "sums": self.sums, "steps": self.steps}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.epochs, self.sums, self.steps = saved["epochs"], saved["sums"], saved["steps"]
