"""Speed of the bundles beside the plain loops. Run it in a workspace whose split stage has run.

The workspace gives the pictures, their size and the encoder. Weights start at random.
"""

import argparse
import gc
import tempfile
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from ignite.engine import Events

from benchmarks import plain_training as plain
from benchmarks.plain_training import DEVICE, now
from monai_siaug.augment.views import augment
from monai_siaug.datasets.cohort import load_cohort
from monai_siaug.params import Augmentation, Method, Views, load_params
from monai_siaug.training import jobs

ON_GPU = DEVICE.type == "cuda"
WARM_UP, STEPS = (8, 40) if ON_GPU else (2, 6)
PRETRAIN_BATCH, FINETUNE_BATCH = (256 if ON_GPU else 64), 64


def row(name, speed, **against):
    ratios = "".join(f"  {speed / other:5.2f}x {label}" for label, other in against.items())
    print(f"{name:<44}{speed:10,.0f} images/s{ratios}", flush=True)
    gc.collect()
    torch.cuda.empty_cache()
    return speed


def bundle_speed(bundle, params, steps=STEPS, **overrides):
    """Time the bundle's own engine, with all its handlers, part-way into a long run."""
    with tempfile.TemporaryDirectory() as folder:
        job = jobs.workflow(bundle, params, output_dir=Path(folder, "run"), **overrides)
        trainer, times = job.trainer, []
        trainer.add_event_handler(
            Events.ITERATION_COMPLETED(once=[WARM_UP, WARM_UP + steps]), lambda: times.append(now())
        )
        trainer.add_event_handler(Events.ITERATION_COMPLETED(once=WARM_UP + steps), trainer.terminate)
        trainer.save_result = lambda: None
        job.run()
    return steps * trainer.batches.batch_size / (times[1] - times[0])


def pretraining(params):
    pool = load_cohort("pool")
    pool = pool.take(np.arange(min(len(pool), 4096)))
    name = params.model.encoder
    a = row(
        "A: the paper's way", plain.pretrain(plain.resnet(name), pool, PRETRAIN_BATCH, False, 4, STEPS // 2)
    )
    b = row("B: well tuned", plain.pretrain(plain.resnet(name), pool, PRETRAIN_BATCH, True, WARM_UP, STEPS))
    params = params.changed(runtime={"compile": ON_GPU, "pixels": "resident"})
    resident = row("pretrain bundle", bundle_speed("pretrain", params), A=a, B=b)
    streaming = params.changed(runtime={"pixels": "stream"})
    row("pretrain bundle, streaming", bundle_speed("pretrain", streaming), resident=resident)


def methods(params):
    for method in get_args(Method):
        speed = bundle_speed(
            "pretrain", params.changed(runtime={"compile": False}), STEPS // 3, method=method
        )
        row(f"{method}, not compiled", speed)


def finetuning(params):
    name, labelled = params.model.encoder, load_cohort("train")
    usual = row(
        "fine-tuning, plain float32", plain.finetune(name, labelled, FINETUNE_BATCH, WARM_UP, STEPS * 2)
    )
    for compiled in {False, ON_GPU}:
        speed = bundle_speed(
            "finetune", params.changed(runtime={"compile": compiled}), STEPS * 2, start="scratch"
        )
        row("finetune bundle" + ", compiled" * compiled, speed, plain=usual)


def probing(params):
    """The workspace's labelled images, repeated up to the count."""
    count, labelled = (200_000 if ON_GPU else 5_000), load_cohort("train")
    one_pass = row(
        "bare bf16 forward pass", plain.forward(params.model.encoder, labelled.size, PRETRAIN_BATCH, STEPS)
    )
    with tempfile.TemporaryDirectory() as folder:
        began = now()
        job = jobs.workflow("probe", params, start="random", output_dir=Path(folder, "probe"))
        job.trainer.dataset = labelled.take(np.arange(count) % len(labelled))
        job.run()
        seconds = now() - began
    print(
        f"probe bundle on {count:,} images: {seconds:.1f} s, {seconds * one_pass / count:.2f} forward passes"
    )


def augmenting(params):
    images = torch.rand(PRETRAIN_BATCH, 1, params.data.size, params.data.size, device=DEVICE)
    for name in get_args(Augmentation):
        for repeats in (2, 10):  # the first round warms up
            began = now()
            for _ in range(repeats):
                augment(images, Views(augmentations=[name]))
        print(f"{name:<14}{(now() - began) / repeats * 1000:7.2f} ms a batch of {PRETRAIN_BATCH}", flush=True)


PARTS = {part.__name__: part for part in (pretraining, finetuning, probing, methods, augmenting)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    settings = load_params().changed(
        pretrain={"start": "random", "epochs": 100, "batch_size": PRETRAIN_BATCH, "optimiser": "published"}
        | {"views": Views().model_dump()},
        finetune={"epochs": 100, "batch_size": FINETUNE_BATCH},
    )
    print(torch.cuda.get_device_name() if ON_GPU else f"{torch.get_num_threads()} CPU threads", end=", ")
    print(f"{settings.model.encoder}, {settings.data.size} px")
    for part in parser.parse_args().only:
        PARTS[part](settings)
