"""Whether unlabelled images pay: linear probes at 100, 10 and 3% of the labels, on the NIH sample at 64 px.

Each method continues from the encoder's published weights, on the sample's own pool and then with pool-64
added. Both get about the same number of steps, so that only the images differ.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import macro_auroc, run_stages
from benchmarks.workspace import NIH, change_params, init_with_nih
from monai_siaug.params import load_params
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.studies.cells import Cell, Cells, scored_name
from monai_siaug.studies.designs import pretrained

SHARES = (1.0, 0.1, 0.03)


def probed(start: Cell | str, params) -> dict[str, float]:
    cells, aurocs = Cells([start] if isinstance(start, Cell) else []), {}
    for share in SHARES:
        results = cells.results(Cell("probe", start, params, None, share))
        aurocs[f"{share:.0%}"] = (
            np.nan if "failure" in results else macro_auroc(results[scored_name("test", None)])
        )
    return aurocs


def rows(args):
    for pool in ("own", "with pool-64"):
        if pool != "own":
            more = {"role": "pretrain", "images": str(NIH.with_name("pool-64"))}
            change_params(Path(), data={"sets": {"more": more}})
        run_stages(["scan", "ingest", "split"])
        if pool == "own":
            yield {"method": "none", "pool": ""} | probed("imagenet", load_params())
        epochs = max(1, round(args.images / len(load_cohort("pool"))))
        for seed in args.seeds:
            params = load_params().changed(seed=seed, pretrain={"epochs": epochs})
            for method in args.methods:
                yield {"method": method, "pool": pool} | probed(pretrained(params, method), params)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a new folder for the workspace")
    parser.add_argument("--encoder", default="resnet18")
    parser.add_argument("--methods", nargs="+", default=["simsiam", "simclr", "moco", "dino"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--images", type=int, default=27_000, help="that each pretraining sees, with repeats")
    # At 32 px a ResNet's last maps are 1 x 1, and what it learns there is of little use at 64 px.
    parser.add_argument("--view", type=int, default=64, help="the side of a view")
    args = parser.parse_args()

    init_with_nih(args.folder, "cpu")
    os.chdir(args.folder)
    pretrain = {"batch_size": 128, "views": {"size": args.view}}
    change_params(Path(), data={"size": 64}, model={"encoder": args.encoder}, pretrain=pretrain)
    found = []
    for row in rows(args):
        print("RESULT", row, flush=True)
        found.append(row)
    print(pd.DataFrame(found).groupby(["method", "pool"]).agg(["mean", "std"]).round(3).to_string())


if __name__ == "__main__":
    main()
