"""Speed of the bundles beside the plain loops, on the NIH sample. Weights start at random.

A GPU runs ResNet-50 at 224 px, and a CPU ResNet-18 at 128 px. Each part has a process of its own, so that
no plain loop inherits our settings, and a part that fails costs no other.
"""

import argparse
import gc
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from ignite.engine import Events

from benchmarks import plain_training as plain
from benchmarks.plain_training import DEVICE, now
from benchmarks.time_to_auroc import time_to_auroc
from benchmarks.workspace import init_with_nih, siaug
from monai_siaug.augment.kinds import AUGMENTATIONS
from monai_siaug.augment.views import augment
from monai_siaug.methods import METHODS
from monai_siaug.params import load_params
from monai_siaug.params.training import Views
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.training import jobs, probe
from monai_siaug.training.hardware import prepare_process
from monai_siaug.training.inference import extract_features

ON_GPU = DEVICE.type == "cuda"
WARM_UP, STEPS = (8, 40) if ON_GPU else (2, 9)
PRETRAIN_BATCH, FINETUNE_BATCH = (256 if ON_GPU else 64), 64
PROBED = 200_000 if ON_GPU else 5_000


def row(name, speed, **against):
    ratios = "".join(f"  {speed / other:5.2f}x {label}" for label, other in against.items())
    print(f"{name:<44}{speed:10,.0f} images/s{ratios}", flush=True)
    gc.collect()
    torch.cuda.empty_cache()
    return speed


def print_profile(profiler):
    milliseconds = Counter()
    for event in profiler.key_averages():
        if not ON_GPU:
            milliseconds[event.key] += event.self_cpu_time_total / 1000
        elif event.device_type == torch.autograd.DeviceType.CUDA:
            # The compiler numbers each layer's copy of a kernel.
            milliseconds[event.key.rstrip("_0123456789")[:90]] += event.self_device_time_total / 1000
    print(f"A step's kernels take {milliseconds.total():.1f} ms:")
    for name, spent in milliseconds.most_common(12):
        print(f"{spent:10.1f}  {name}")


def bundle_speed(bundle, params, steps=STEPS, profiler=None, **overrides):
    """Time the bundle's own engine, with all its handlers, part-way into a long run. Then profile a step."""
    with tempfile.TemporaryDirectory() as folder:
        job = jobs.workflow(bundle, params, output_dir=Path(folder, "run"), **overrides)
        trainer, times, last = job.trainer, [], WARM_UP + steps
        trainer.add_event_handler(
            Events.ITERATION_COMPLETED(once=[WARM_UP, last]), lambda: times.append(now())
        )
        if profiler:
            trainer.add_event_handler(Events.ITERATION_COMPLETED(once=last), lambda: profiler.start())
            trainer.add_event_handler(Events.ITERATION_COMPLETED(once=last + 1), lambda: profiler.stop())
        trainer.add_event_handler(Events.ITERATION_COMPLETED(once=last + 1), trainer.terminate)
        trainer.save_result = lambda: None
        job.run()
    return steps * trainer.batches.batch_size / (times[1] - times[0])


def pretraining(params):
    pool = load_cohort("pool")
    pool = pool.take(np.arange(min(len(pool), 4096)))
    name = params.model.first.name
    a = row(
        "A: the paper's way", plain.pretrain(plain.resnet(name), pool, PRETRAIN_BATCH, False, 4, STEPS // 2)
    )
    b = row("B: well tuned", plain.pretrain(plain.resnet(name), pool, PRETRAIN_BATCH, True, WARM_UP, STEPS))
    params = params.changed(runtime={"compile": ON_GPU, "pixels": "resident"})
    resident = row("pretrain bundle", bundle_speed("pretrain", params), A=a, B=b)
    streaming = params.changed(runtime={"pixels": "stream"})
    profiler = torch.profiler.profile()  # last, because it slows whatever follows
    row(
        "pretrain bundle, streaming",
        bundle_speed("pretrain", streaming, profiler=profiler),
        resident=resident,
    )
    print_profile(profiler)


def methods(params):
    """And the slowest augmentation, to show what it costs a whole step."""
    params = params.changed(runtime={"compile": False})
    speeds = {
        method: row(f"{method}, not compiled", bundle_speed("pretrain", params, STEPS // 3, method=method))
        for method in METHODS.names
    }
    params = params.changed(pretrain={"views": {"augmentations": ["randaugment"]}})
    row("simsiam with randaugment", bundle_speed("pretrain", params, STEPS // 3), t_theta=speeds["simsiam"])


def finetuning(params):
    name, labelled = params.model.first.name, load_cohort("train")
    usual = row(
        "fine-tuning, plain float32", plain.finetune(name, labelled, FINETUNE_BATCH, WARM_UP, STEPS * 2)
    )
    for compiled in {False, ON_GPU}:
        speed = bundle_speed(
            "finetune", params.changed(runtime={"compile": compiled}), STEPS * 2, start="scratch"
        )
        row("finetune bundle" + ", compiled" * compiled, speed, plain=usual)


def probing(params):
    """The workspace's labelled images, repeated up to PROBED."""
    labelled = load_cohort("train")
    prepare_process(params.runtime)  # the yardstick gets our memory settings too
    one_pass = row(
        "bare bf16 forward pass", plain.forward(params.model.first.name, labelled.size, PRETRAIN_BATCH, STEPS)
    )
    with tempfile.TemporaryDirectory() as folder:
        began = now()
        job = jobs.workflow("probe", params, start="random", output_dir=Path(folder, "probe"))
        job.trainer.dataset = labelled.take(np.arange(PROBED) % len(labelled))
        with patch.object(probe, "cached_features", lambda *given: extract_features(*given[:3])):
            job.run()  # the cache would spare it the repeated images
        seconds = now() - began
    passes = seconds * one_pass / PROBED
    print(f"probe bundle on {PROBED:,} images: {seconds:.1f} s, {passes:.2f} forward passes")


def augmenting(params):
    prepare_process(params.runtime)  # for the settings that training runs under
    images = torch.rand(PRETRAIN_BATCH, 1, params.data.size, params.data.size, device=DEVICE)
    for name in AUGMENTATIONS.names:
        for repeats in (2, 10):  # the first round warms up
            began = now()
            for _ in range(repeats):
                augment(images, Views(augmentations=[name]))
        print(f"{name:<14}{(now() - began) / repeats * 1000:7.2f} ms a batch of {PRETRAIN_BATCH}", flush=True)


PARTS = {
    part.__name__: part for part in (pretraining, finetuning, probing, methods, augmenting, time_to_auroc)
}


def run_here(part):
    params = load_params().changed(
        pretrain={"start": "random", "epochs": 100, "batch_size": PRETRAIN_BATCH, "optimiser": "published"}
        | {"views": Views().model_dump(), "probes": 0},
        finetune={"epochs": 100, "batch_size": FINETUNE_BATCH},
    )
    machine = torch.cuda.get_device_name() if ON_GPU else f"{torch.get_num_threads()} CPU threads"
    print(f"== {part}: {machine}, {params.model.first.name}, {params.data.size} px", flush=True)
    PARTS[part](params)


def run_apart(parts, scratch):
    began, failed = now(), []
    for part in parts:
        # Three seeds of B at 224 px would take half an hour.
        preset = "gpu" if ON_GPU and part != "time_to_auroc" else "cpu"
        if not (folder := scratch / preset).exists():
            init_with_nih(folder, preset)
            for stage in ("scan", "ingest", "split"):
                siaug(folder, stage)
        if subprocess.run(
            [sys.executable, "-m", __spec__.name, "--workspace", folder, "--only", part]
        ).returncode:
            failed.append(part)
        print(f"{now() - began:.0f} s so far", flush=True)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    usual_parts = [part for part in PARTS if ON_GPU or part != "time_to_auroc"]
    parser.add_argument("--only", nargs="+", choices=PARTS, default=usual_parts)
    parser.add_argument("--workspace", help="use this one's pictures and encoder instead, in one process")
    args = parser.parse_args()
    if args.workspace:
        os.chdir(args.workspace)
        for name in args.only:
            run_here(name)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            run_apart(args.only, Path(scratch))
