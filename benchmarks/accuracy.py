"""A preset's macro AUROC on the NIH sample's test set, from a new workspace to siaug-score's output."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from sklearn.metrics import roc_auc_score

from benchmarks.workspace import NIH, NIH_TABLE, change_params, init_with_nih, siaug
from monai_siaug import paths
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.workspace.template import preset_changes

OUR_SPELLING = {
    "Effusion": "Pleural Effusion",
    "Fibrosis": "Pulmonary Fibrosis",
    "Pleural_Thickening": "Pleural Thickening",
}
SUPERVISED = ["train", "distil", "evaluate"]


def scored_auroc():
    """From the raw files and NIH's own table, with none of the pipeline's reading or metrics."""
    names = (NIH / "test_list.txt").read_text().split()
    files = [str(NIH / "images" / name.replace(".png", ".jpg")) for name in names]
    score = [sys.executable, "-c", "from siaug_serving.cli import main; raise SystemExit(main())"]
    options = ["--if-new-model", "restart"]
    subprocess.run([*score, paths.CLASSIFIER, "-", *options], input="\n".join(files), text=True, check=True)
    scores = pd.read_csv("scores.csv", index_col="path").loc[files]
    findings = pd.read_csv(NIH_TABLE, index_col="Image Index").loc[names, "Finding Labels"]
    truth = findings.str.get_dummies("|").rename(columns=OUR_SPELLING).drop(columns="Hernia")
    return roc_auc_score(truth, scores[truth.columns])


def macro_auroc(test_logits):
    test = load_cohort("test")
    counted = np.array(test.labels) != "Hernia"
    return roc_auc_score(test.targets[:, counted], test_logits[:, counted])


def candidate_aurocs():
    comparison = json.loads(paths.COMPARISON.read_text())
    return ", ".join(
        f"{name} {macro_auroc(np.load(paths.PREDICTIONS / f'{name}.npz')['test']):.4f}"
        + " (winner on validation)" * (name == comparison["winner"])
        for name in comparison["candidates"]
    )


def run_stages(stages):
    """Each stage's seconds."""
    seconds = {}
    for stage in stages:
        began = time.monotonic()
        siaug(Path(), stage)
        seconds[stage] = round(time.monotonic() - began)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the workspace")
    parser.add_argument("--preset", choices=["cpu", "gpu"], default="gpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=45, help="that `siaug init` fits the run to")
    parser.add_argument("--imagenet-weights", type=os.path.abspath)
    parser.add_argument("--tenth", action="store_true", help="then train again on a tenth of the labels")
    parser.add_argument(
        "--change", type=YAML(typ="safe").load, default={}, help="such as '{data: {size: 64}}'"
    )
    args = parser.parse_args()

    init_with_nih(args.folder, args.preset, args.minutes)
    os.chdir(args.folder)
    change_params(Path(), seed=args.seed, model={"imagenet_weights": args.imagenet_weights})
    change_params(Path(), **args.change)
    seconds = run_stages(["scan", "ingest", "split", "pretrain", *SUPERVISED, "export", "report"])
    print(f"RESULT seed {args.seed}, {sum(seconds.values()) / 60:.1f} min; seconds: {seconds}")
    print(f"RESULT seed {args.seed}: scored {scored_auroc():.4f}; {candidate_aurocs()}", flush=True)
    if args.tenth:
        # The epochs that init wrote suit all the labels. The preset's own follow from their number.
        change_params(Path(), split={"label_fraction": 0.1}, model=preset_changes(args.preset)["model"])
        change_params(Path(), **args.change)
        run_stages(["split", *SUPERVISED, "export"])
        print(f"RESULT seed {args.seed}, a tenth: scored {scored_auroc():.4f}; {candidate_aurocs()}")


if __name__ == "__main__":
    main()
