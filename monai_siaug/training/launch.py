"""Sharing this node's GPUs among a command's jobs, and starting torchrun for those that take several."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.distributed as dist

from monai_siaug.errors import SiaugError
from monai_siaug.params import Training
from monai_siaug.params.candidates import Candidate, Pretraining

# With fewer images than this, a GPU waits for the others and for the host more than it computes.
LEAST_BATCH_PER_GPU = 64
SECONDS_TO_SAVE = 100  # after SIGTERM; torchrun's own limit is 30


class Task(NamedTuple):
    arguments: list[str]  # of siaug
    gpus: int


def gpus_for(job: Pretraining | Candidate, settings: Training, available: int) -> int:
    if isinstance(job, Candidate) and not job.trains_encoder:
        return available  # one pass over the images, with no exchange between steps
    section = (
        settings.pretrain if isinstance(job, Pretraining) else settings.for_encoder(job.encoder).finetuning
    )
    return max(1, min(available, section.batch_size // LEAST_BATCH_PER_GPU))


def hand_over(settings: Training, arguments: list[str], jobs: Sequence[Pretraining | Candidate] = ()) -> bool:
    """Run `siaug arguments` in other processes if it takes several. False leaves the work to this one."""
    if dist.is_torchelastic_launched():
        return False
    count = settings.runtime.processes
    if count == "auto":
        count = torch.cuda.device_count()
        if count > 1 and len(jobs) > 1:
            names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")[
                :count
            ]
            # Probes come first and take every GPU, so the paper's fine-tune finds its probe finished.
            tasks = [Task([arguments[0], job.name], gpus_for(job, settings, count)) for job in jobs]
            side_by_side(tasks, names)
            return True
        count = gpus_for(jobs[0], settings, count) if jobs else count
    if count > 1:
        torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        os.environ.setdefault("OMP_NUM_THREADS", str(max(1, torch.get_num_threads() // count)))
        os.environ.setdefault("TORCH_ELASTIC_SHUTDOWN_TIMEOUT", str(SECONDS_TO_SAVE))
        command = [sys.executable, *torchrun, f"--nproc-per-node={count}", "-m", "monai_siaug", *arguments]
        os.execv(sys.executable, command)
    return False


def side_by_side(tasks: list[Task], gpus: list[str]) -> None:
    """Start the tasks in order, each as soon as enough GPUs are free. A failure stops the rest."""
    waiting, free = list(tasks), list(gpus)
    running: dict[subprocess.Popen, tuple[Task, list[str]]] = {}
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        while waiting or running:
            while waiting and waiting[0].gpus <= len(free):
                task = waiting.pop(0)
                taken, free = free[: task.gpus], free[task.gpus :]
                threads = max(1, torch.get_num_threads() * task.gpus // len(gpus))
                environment = os.environ | {
                    "CUDA_VISIBLE_DEVICES": ",".join(taken),
                    "OMP_NUM_THREADS": str(threads),
                }
                command = [sys.executable, "-m", "monai_siaug", *task.arguments]
                running[subprocess.Popen(command, env=environment)] = task, taken
            time.sleep(0.2)
            for process in [process for process in running if process.poll() is not None]:
                task, taken = running.pop(process)
                if process.returncode:
                    raise SiaugError(
                        f"`siaug {' '.join(task.arguments)}` failed, so the other jobs were stopped."
                    )
                free += taken
    finally:
        for process in running:
            process.terminate()  # each saves a checkpoint first
        for process in running:
            process.wait()
        signal.signal(signal.SIGTERM, previous)
