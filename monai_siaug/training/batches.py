"""Batches of pictures on the device, from memory or streamed, in an order fixed by the seed and step."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from monai_siaug.errors import SiaugError
from monai_siaug.splits.cohort import Cohort
from monai_siaug.training import distributed
from monai_siaug.training.hardware import Hardware

READ_AHEAD = 4
IMAGES_PER_COPY = 1024


def stream(cohort: Cohort, batches: Iterable[np.ndarray], device: torch.device) -> Iterator[Tensor]:
    """Each batch's uint8 pictures, read from the store while the earlier ones are in use."""

    def read(indices: np.ndarray) -> Tensor:
        return torch.from_numpy(cohort.pictures(indices))

    with ThreadPoolExecutor(READ_AHEAD) as readers:
        for pictures in readers.map(read, batches, buffersize=READ_AHEAD):
            # Pinned here, not by the readers: another thread's allocation would break a graph's capture.
            yield (pictures.pin_memory() if device.type == "cuda" else pictures).to(device, non_blocking=True)


def in_order(count: int, batch_size: int) -> list[np.ndarray]:
    return [np.arange(start, min(start + batch_size, count)) for start in range(0, count, batch_size)]


def own_share(cohort: Cohort) -> Cohort:
    return cohort.take(np.arange(distributed.rank(), len(cohort), distributed.world_size()))


def as_images(pictures: Tensor) -> Tensor:
    return pictures[:, None] / 255


class Batches:
    """This rank's part of every global batch, from its own share of the cohort, for the whole run."""

    def __init__(self, cohort: Cohort, batch_size: int, epochs: int, seed: int, hardware: Hardware) -> None:
        ranks = distributed.world_size()
        self.per_rank = min(batch_size, len(cohort)) // ranks
        if self.per_rank < 2:
            raise SiaugError(
                f"Batches of {batch_size} from {len(cohort)} images leave {ranks} processes under two images "
                "each. Add images, raise batch_size or lower runtime.processes."
            )
        self.asked_size = batch_size
        self.batch_size = self.per_rank * ranks
        self.epochs, self.epoch_length = epochs, len(cohort) // self.batch_size
        self.steps = epochs * self.epoch_length
        self.cohort, self.share = cohort, own_share(cohort)
        self.seed, self.hardware = seed, hardware
        self.first_step = 0

    def __len__(self) -> int:
        return self.epoch_length

    def indices(self) -> Iterator[np.ndarray]:
        first_epoch, skipped = divmod(self.first_step, self.epoch_length)
        for epoch in range(first_epoch, self.epochs):
            order = np.random.default_rng([self.seed, epoch, distributed.rank()]).permutation(len(self.share))
            yield from order[: self.epoch_length * self.per_rank].reshape(self.epoch_length, -1)[skipped:]
            skipped = 0

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        device = self.hardware.device
        targets = torch.tensor(self.share.targets, device=device)
        resident = self._load() if self.hardware.holds(len(self.share) * self.share.size**2) else None
        streamed = stream(self.share, self.indices(), device)
        for indices in self.indices():
            rows = torch.from_numpy(indices).to(device, non_blocking=True)
            yield as_images(next(streamed) if resident is None else resident[rows]), targets[rows]

    def _load(self) -> Tensor:
        count, side, device = len(self.share), self.share.size, self.hardware.device
        resident = torch.empty(count, side, side, dtype=torch.uint8, device=device)
        parts = stream(self.share, in_order(count, IMAGES_PER_COPY), device)
        for place, pictures in zip(resident.split(IMAGES_PER_COPY), parts, strict=True):
            place.copy_(pictures)
        return resident
