"""A run's saved states on disk."""

from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from monai_siaug import paths
from monai_siaug.encoders.torch_files import Damaged, read_record, write_record
from monai_siaug.errors import SiaugError
from monai_siaug.storage.presence import is_there
from monai_siaug.training import distributed


def checkpoint_dir(output_dir: Path) -> Path:
    """Outside the output, and outside the folder that DVC deletes before every attempt of its stage."""
    if output_dir.parent in (paths.ENCODERS, paths.CANDIDATES):
        return paths.CHECKPOINTS / output_dir.relative_to(paths.MODELS)
    return output_dir.parent / paths.CHECKPOINTS.name / output_dir.name


class Checkpoints:
    """An unfinished run is kept under its fingerprint, so other settings neither resume nor replace it.

    The last finished run is kept too, so that a stage trains again only those of its runs that changed.
    """

    def __init__(self, output_dir: Path, fingerprint: str, code: str) -> None:
        self.folder = checkpoint_dir(output_dir)
        self.fingerprint, self.code = fingerprint, code
        self.unfinished, self.finished = self.folder / f"{fingerprint}.pt", self.folder / "finished.pt"

    def restore(self, parts: dict[str, Any], batch_size: int) -> tuple[int, bool]:
        """Load this run's checkpoint into `parts`. Returns the steps done, and whether those are all."""
        step, done = 0, False
        for path in (self.unfinished, self.finished):
            record, done = _read_if_whole(path), path == self.finished
            if record.get("fingerprint") != self.fingerprint or (done and record["code"] != self.code):
                continue
            if not done and record["batch_size"] != batch_size:
                raise SiaugError(
                    f"{path} was trained with batches of {record['batch_size']}, and this number of "
                    f"processes makes them {batch_size}. Use as many as before, or delete it to start again."
                )
            for name, state in record["parts"].items():
                parts[name].load_state_dict(state)
            step = record["step"]
            break
        if distributed.on_any_rank(float(distributed.mean_over_ranks(torch.tensor(step))) != step):
            raise SiaugError(
                f"The nodes see different checkpoints in {self.folder}. It must be shared storage."
            )
        return step, done and step > 0

    def save(self, parts: dict[str, Any], batch_size: int, step: int, done: bool) -> None:
        states = {
            name: part.state_dict() for name, part in parts.items() if not (done and name == "optimiser")
        }
        facts = {"fingerprint": self.fingerprint, "code": self.code, "batch_size": batch_size, "step": step}
        try:
            write_record({**facts, "parts": states}, self.finished if done else self.unfinished)
        except OSError as error:
            raise SiaugError(
                f"Could not save a checkpoint in {self.folder}: {error.strerror}. Any earlier one is whole; "
                "make room and run the same command to carry on."
            ) from None
        if done:
            self.unfinished.unlink(missing_ok=True)


def _read_if_whole(path: Path) -> dict[str, Any]:
    """A checkpoint only saves time, so a damaged one must not stand in the way of training."""
    try:
        return read_record(path) if is_there(path) else {}
    except Damaged:
        if distributed.is_writer():
            tqdm.write(f"{path} is damaged, so it is not used.")
        return {}
