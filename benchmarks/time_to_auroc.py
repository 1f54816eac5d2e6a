"""SimSiam on small views beside baseline B on full ones: the time of each, and the probe AUROC it reaches.

Run it in a workspace whose split stage has run. Both start from random weights and use the paper's SGD.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks import plain_training as plain
from monai_siaug.datasets.cohort import load_cohort
from monai_siaug.networks.encoder import Encoder
from monai_siaug.networks.weights import save_encoder
from monai_siaug.params import Views, load_params
from monai_siaug.training import jobs
from monai_siaug.training.starts import start_encoder

WARM_UP = 8


def probe_auroc(params, start, folder):
    job = jobs.workflow("probe", params, start=start, output_dir=folder / "probe")
    job.run()
    return job.trainer.state.best_metric


def usual(params, folder):
    pool, batch_size = load_cohort("pool"), params.pretrain.batch_size
    torch.manual_seed(params.seed)
    encoder = start_encoder(Encoder(params.model.encoder), "random", pool, None).to(plain.DEVICE)
    steps = params.pretrain.epochs * (len(pool) // batch_size)

    def normalise(images):
        return (images - encoder.mean) / encoder.deviation

    speed = plain.pretrain(encoder.resnet, pool, batch_size, True, WARM_UP, steps - WARM_UP, normalise)
    save_encoder(encoder, folder / "encoder.pt")
    return steps * batch_size / speed, probe_auroc(params, folder / "encoder.pt", folder)


def ours(params, folder):
    began = plain.now()
    jobs.run("pretrain", params, output_dir=folder / "ours")
    return plain.now() - began, probe_auroc(params, folder / "ours/encoder.pt", folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--view-size", type=int, default=96)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    params = load_params().changed(
        pretrain={"start": "random", "optimiser": "published", "epochs": args.epochs, "probes": 0}
        | {"views": Views(size=args.view_size).model_dump()},
        runtime={"compile": False, "loggers": []},
    )

    def untrained(params, folder):
        return 0, probe_auroc(params, "random", folder)

    for name, way in {"untrained": untrained, "B": usual, f"ours at {args.view_size} px": ours}.items():
        runs = []
        for seed in range(args.seeds):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(way(params.changed(seed=seed), Path(folder)))
        seconds, aurocs = np.array(runs).T
        print(
            f"RESULT {name}: {seconds.mean():.0f} s, validation AUROC {aurocs.mean():.3f} {aurocs.round(3)}"
        )


if __name__ == "__main__":
    main()
