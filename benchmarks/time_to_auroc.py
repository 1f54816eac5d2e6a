"""How soon our pretraining reaches the probe AUROC of baseline B, both SimSiam from the same random start.

B runs the paper's SGD on full-size views. Ours runs the presets' AdamW on half-size views, for a quarter,
half and all of B's epochs, until its mean over the seeds comes within the tolerance.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks import plain_training as plain
from monai_siaug.encoders.loading import save_encoder
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.training import jobs
from monai_siaug.training.initial_weights import start_encoder

EPOCHS, SEEDS, TOLERANCE = 60, 3, 0.01
WARM_UP = 2


def untrained_encoder(params):
    torch.manual_seed(params.seed)
    return start_encoder(params.model, "random", load_cohort("pool"), zero_init=True)


def untrained(params, folder):
    save_encoder(untrained_encoder(params), folder / "encoder.pt")
    return 0


def usual(params, folder):
    pool, batch_size = load_cohort("pool"), params.pretrain.batch_size
    encoder = untrained_encoder(params).to(plain.DEVICE)
    steps = params.pretrain.epochs * (len(pool) // batch_size)

    def normalise(images):
        return (images - encoder.mean) / encoder.deviation

    resnet = plain.resnet(params.model.first.name).to(plain.DEVICE)
    resnet.load_state_dict(encoder.network.state_dict())
    speed = plain.pretrain(resnet, pool, batch_size, True, WARM_UP, steps - WARM_UP, normalise)
    encoder.network.load_state_dict(resnet.state_dict())
    save_encoder(encoder, folder / "encoder.pt")
    return steps * batch_size / speed


def ours(params, folder):
    began = plain.now()
    jobs.run("pretrain", params, output_dir=folder)
    return plain.now() - began


def mean_run(name, pretrain, params):
    """Mean seconds of pretraining, and mean validation AUROC of the probe."""
    runs = []
    for seed in range(SEEDS):
        with TemporaryDirectory() as scratch:
            folder, seeded = Path(scratch, "encoder"), params.changed(seed=seed)
            seconds = pretrain(seeded, folder)
            probe = jobs.workflow(
                "probe", seeded, start=folder / "encoder.pt", output_dir=Path(scratch, "probe")
            )
            probe.run()
            runs.append((seconds, probe.trainer.state.best_metric))
    seconds, aurocs = np.array(runs).T
    print(f"{name:<44}{seconds.mean():8.1f} s, AUROC {aurocs.mean():.3f} {aurocs.round(3)}", flush=True)
    return seconds.mean(), aurocs.mean()


def time_to_auroc(params):
    size = max(32, params.data.size // 2)
    params = params.changed(
        pretrain={"epochs": EPOCHS, "optimiser": "adamw", "probes": 0, "views": {"size": size}},
        runtime={"compile": False},
    )
    usual_seconds, goal = mean_run(f"B, {EPOCHS} epochs", usual, params)
    if goal - TOLERANCE <= mean_run("untrained", untrained, params)[1]:
        print("No verdict: an untrained encoder is as good as B's.")
        return
    for epochs in (EPOCHS // 4, EPOCHS // 2, EPOCHS):
        shorter = params.changed(pretrain={"epochs": epochs})
        seconds, auroc = mean_run(f"pretrain bundle, {size} px, {epochs} epochs", ours, shorter)
        if auroc >= goal - TOLERANCE:
            print(f"Reached B's AUROC {usual_seconds / seconds:.2f}x as soon.")
            return
    print("Did not reach B's AUROC.")
