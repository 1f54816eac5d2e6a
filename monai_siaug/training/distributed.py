"""Working as one of several processes under torchrun. Each function also works for one alone."""

import atexit
import os
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor

from monai_siaug.errors import SiaugError
from monai_siaug.params.training import Runtime
from monai_siaug.storage.locking import sole_writer

# A rank that goes silent without closing its connections ends the job after this long.
PATIENCE = timedelta(minutes=15)


def join() -> torch.device:
    """Join the other ranks, if torchrun started any, and return this one's device."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        if device.index >= torch.cuda.device_count():
            raise SiaugError(f"This node has {torch.cuda.device_count()} GPUs. Lower runtime.processes.")
        torch.cuda.set_device(device)
    if dist.is_torchelastic_launched() and not dist.is_initialized():
        # Small messages go over gloo even with GPUs, so that they never wait for queued kernels.
        dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
        atexit.register(dist.destroy_process_group)
    return device


def process_count(runtime: Runtime) -> int:
    """How many processes to start on this node; 0 for `auto` without a GPU."""
    return torch.cuda.device_count() if runtime.processes == "auto" else runtime.processes


def rank() -> int:
    return int(os.environ["RANK"]) if dist.is_torchelastic_launched() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def is_writer() -> bool:
    return rank() == 0


def writer_lock(output_dir: Path) -> AbstractContextManager[None]:
    """Rank 0 waits for any other run that is writing the folder."""
    return sole_writer(output_dir, wait=True) if is_writer() else nullcontext()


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
