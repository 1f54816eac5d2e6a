"""What each rank runs in the distributed tests. It leaves its findings in rank-N.pt."""

import sys
from dataclasses import replace
from pathlib import Path

import torch
import torch.distributed as dist
from ignite.engine import Events
from monai.inferers import SimpleInferer

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.files import load_classifier
from monai_siaug.encoders.loading import load_encoder
from monai_siaug.encoders.torch_files import snapshot
from monai_siaug.methods.dino import DINO
from monai_siaug.methods.moco import MoCo
from monai_siaug.methods.simclr import SimCLR
from monai_siaug.methods.simsiam import SimSiam
from monai_siaug.params.recipe import Recipe
from monai_siaug.params.training import Runtime
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.training import distributed, jobs
from monai_siaug.training.finetune import Supervised
from monai_siaug.training.hardware import prepare_process
from monai_siaug.training.inference import predict
from monai_siaug.training.optimisation import Optimiser
from monai_siaug.training.step import TrainingStep
from tests.training.runs import TINY, terminate_at

FLOAT32 = Runtime(precision="float32")


def one_step():
    """Each network's gradients and buffers after a fixed global batch, with batch norm frozen."""
    hardware, found = prepare_process(FLOAT32), {}
    builders = {
        "simsiam": SimSiam,
        "simclr": SimCLR,
        "moco": lambda encoder: MoCo(encoder, images=64, steps=100),
        "dino": lambda encoder: DINO(encoder, images=64, steps=100),
        "supervised": lambda encoder: Supervised(
            Classifier(encoder, ["A", "B"], 32), TINY.finetune, "scratch", load_cohort("train")
        ),
    }
    for name, build in builders.items():
        torch.manual_seed(0)
        network = hardware.place(build(load_encoder("resnet18", pretrained=False))).eval()
        batch = [torch.rand(8, 1, 32, 32), torch.rand(8, 1, 32, 32)]
        if name == "supervised":
            batch[1] = torch.tensor([[1, 0], [torch.nan, 1], [0, torch.nan]] + [[0, 1]] * 5)
        update = TrainingStep(
            network, Optimiser(network, Recipe("sgd", 0.1, 0), 8, 1), SimpleInferer(), hardware
        )
        update(tuple(part.chunk(distributed.world_size())[distributed.rank()] for part in batch))
        gradients = [weight.grad.flatten()[:256] for weight in network.parameters() if weight.requires_grad]
        found[name] = torch.cat(gradients), [buffer.clone() for buffer in network.buffers(recurse=False)]
    return found


def logits():
    return torch.tensor(
        predict(load_classifier("finetune/model.pt"), load_cohort("test"), prepare_process(FLOAT32))
    )


def train():
    terminate_at(3, "pretrain", "pretrain", method="moco")
    found = {}
    for bundle, overrides in {
        "pretrain": {"method": "moco"},
        "probe": {"start": "pretrain/encoder.pt"},
        "finetune": {"start": "probe/model.pt"},
    }.items():
        job = jobs.workflow(bundle, TINY, output_dir=bundle, **overrides)
        job.run()
        found[bundle] = snapshot(job.trainer.network)
    jobs.run("pretrain", TINY, method="moco", output_dir="unbroken")
    teachers = {
        "train::trainer::network::candidates": [
            replace(TINY.teachers()[0], name=str(Path("finetune").resolve()))
        ]
    }
    student = jobs.workflow("finetune", TINY.changed(distil={"epochs": 1}), overlay="distil", **teachers)
    student.run()
    found["distil"] = snapshot(student.trainer.network)
    return found | {"logits": logits(), "share": job.trainer.batches.share.table.digest.tolist()}


def die():
    job = jobs.workflow("pretrain", TINY.changed(pretrain={"epochs": 10_000}))
    if distributed.rank() == 1:
        job.trainer.add_event_handler(Events.ITERATION_STARTED(once=2), lambda: 1 / 0)
    job.run()


if __name__ == "__main__":
    findings = {}
    for name in sys.argv[1:]:
        findings[name] = globals()[name]()
        torch.save(findings, f"rank-{distributed.rank()}.pt")
    print(dist.get_backend())
