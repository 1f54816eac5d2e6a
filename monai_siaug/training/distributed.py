"""Working as one of several processes under torchrun. Each function also works for one alone."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from itertools import count
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor

from monai_siaug.errors import SiaugError
from monai_siaug.params.training import Runtime
from monai_siaug.storage.locking import Busy, sole_writer
from monai_siaug.training.gpu_support import gpu_problem
from monai_siaug.training.network_interface import interface_towards

# A rank that goes silent without closing its connections ends the job after this long.
PATIENCE = timedelta(minutes=15)


def own_device() -> torch.device:
    if gpu_problem() or not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    if device.index >= torch.cuda.device_count():
        raise SiaugError(f"This node has {torch.cuda.device_count()} GPUs. Lower runtime.processes.")
    return device


def join(device: torch.device) -> None:
    """Join the other ranks, if torchrun started any."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if dist.is_torchelastic_launched() and not dist.is_initialized():
        if interface := interface_towards(os.environ["MASTER_ADDR"]):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
        # Small messages go over gloo even with GPUs, so that they never wait for queued kernels.
        dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)


def leave() -> None:
    """Only after success. After an error this would wait for ranks that are still waiting for us."""
    if dist.is_initialized():
        dist.destroy_process_group()


def process_count(runtime: Runtime) -> int:
    """How many processes to start on this node; 0 for `auto` without a GPU."""
    return torch.cuda.device_count() if runtime.processes == "auto" else runtime.processes


def rank() -> int:
    return int(os.environ["RANK"]) if dist.is_torchelastic_launched() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def is_writer() -> bool:
    return rank() == 0


@contextmanager
def writer_lock(target: Path) -> Iterator[None]:
    """Every rank waits for any other run that is writing `target`, and afterwards for rank 0's files."""
    with ExitStack() as held:
        for attempt in count():
            locked = False
            if is_writer():
                with suppress(Busy):
                    held.enter_context(sole_writer(target))
                    locked = True
            # Asking in short turns, since one long wait would run into the other ranks' timeout.
            if on_any_rank(locked):
                break
            if is_writer() and not attempt:
                print(f"Waiting for another run that is writing {target.name}.", file=sys.stderr, flush=True)
            time.sleep(0.5)
        yield
        on_any_rank(True)


def mean_over_ranks(values: Tensor) -> Tensor:
    values = values.to("cpu", torch.float64, copy=True)
    if dist.is_initialized():
        dist.all_reduce(values)
    return values / world_size()


def on_any_rank(flag: bool) -> bool:
    return bool(mean_over_ranks(torch.tensor(flag))) if dist.is_initialized() else flag


def interleave(share: Tensor, total: int) -> Tensor:
    """Rebuild `total` rows, each exactly once, from every rank's rows[rank::world_size]."""
    if not dist.is_initialized():
        return share
    padded = share.new_zeros(-(-total // world_size()), *share.shape[1:])
    padded[: len(share)] = share
    shares = [torch.empty_like(padded) for _ in range(world_size())]
    dist.all_gather(shares, padded)
    return torch.stack(shares, dim=1).flatten(0, 1)[:total]
