"""Tiny training runs, and ways to interrupt and compare them."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from ignite.engine import Events

from monai_siaug.params import Training
from monai_siaug.training import jobs
from tests.conftest import ROOT

TINY = Training.checked(
    {
        "pretrain": {"start": "random", "epochs": 2, "batch_size": 16, "probes": 1},
        "finetune": {"epochs": 2, "batch_size": 16},
        "runtime": {"loggers": [], "deterministic": True},
    }
)


def weights(folder):
    (file,) = Path(folder).glob("*.pt")
    return torch.load(file)


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)


def train(bundle, folder, settings=TINY, **overrides):
    """Run to the end, and return the steps that this took."""
    job, steps = jobs.workflow(bundle, settings, output_dir=folder, **overrides), []
    job.trainer.add_event_handler(
        Events.ITERATION_STARTED, lambda engine: steps.append(engine.state.iteration)
    )
    job.run()
    return steps


def terminate_at(step, bundle, folder, settings=TINY, **overrides):
    job = jobs.workflow(bundle, settings, output_dir=folder, **overrides)
    job.trainer.add_event_handler(
        Events.ITERATION_STARTED(once=step), lambda: os.kill(os.getpid(), signal.SIGTERM)
    )
    with pytest.raises(SystemExit, match="143"):
        job.run()


def torchrun(*arguments):
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")]),
        "OMP_NUM_THREADS": "1",
    }
    command = [sys.executable, "-m", "torch.distributed.run", "--local-addr=127.0.0.1", *map(str, arguments)]
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
