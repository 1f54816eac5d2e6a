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

from monai_siaug import paths
from monai_siaug.datasets.cohort import load_cohort

NIH = Path(os.environ.get("SIAUG_TEST_DATA", "../shared/data"), "nih-128").resolve()
TABLE = NIH / "Data_Entry_2017_v2020.csv"
OUR_SPELLING = {
    "Effusion": "Pleural Effusion",
    "Fibrosis": "Pulmonary Fibrosis",
    "Pleural_Thickening": "Pleural Thickening",
}
SUPERVISED = ["probe", "finetune", "baseline", "evaluate"]


def siaug(*arguments):
    subprocess.run([sys.executable, "-m", "monai_siaug", *map(str, arguments)], check=True)


def edit_params(change):
    yaml = YAML()
    params = yaml.load(paths.PARAMS)
    change(params)
    yaml.dump(params, paths.PARAMS)


def scored_auroc():
    """From the raw files and NIH's own table, with none of the pipeline's reading or metrics."""
    names = (NIH / "test_list.txt").read_text().split()
    files = [str(NIH / "images" / name.replace(".png", ".jpg")) for name in names]
    score = [sys.executable, "-c", "from siaug_serving.cli import main; raise SystemExit(main())"]
    subprocess.run([*score, paths.CLASSIFIER, "-"], input="\n".join(files), text=True, check=True)
    scores = pd.read_csv("scores.csv", index_col="path").loc[files]
    findings = pd.read_csv(TABLE, index_col="Image Index").loc[names, "Finding Labels"]
    truth = findings.str.get_dummies("|").rename(columns=OUR_SPELLING).drop(columns="Hernia")
    return roc_auc_score(truth, scores[truth.columns])


def candidate_aurocs():
    test, comparison = load_cohort("test"), json.loads(paths.COMPARISON.read_text())
    counted = np.array(test.labels) != "Hernia"
    logits = {name: np.load(paths.PREDICTIONS / f"{name}.npz")["test"] for name in comparison["candidates"]}
    return ", ".join(
        f"{name} {roc_auc_score(test.targets[:, counted], scores[:, counted]):.4f}"
        + " (winner on validation)" * (name == comparison["winner"])
        for name, scores in logits.items()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the workspace")
    parser.add_argument("--preset", choices=["cpu", "gpu"], default="gpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--imagenet-weights", type=os.path.abspath)
    parser.add_argument("--tenth", action="store_true", help="then train again on a tenth of the labels")
    args = parser.parse_args()

    def configure(params):
        params["seed"], params["model"]["imagenet_weights"] = args.seed, args.imagenet_weights
        params["runtime"]["loggers"] = []

    siaug("init", args.folder, "--images", NIH / "images", "--labels", TABLE, "--preset", args.preset)
    os.chdir(args.folder)
    edit_params(configure)
    began = time.monotonic()
    for stage in ["scan", "ingest", "split", "pretrain", *SUPERVISED, "export", "report"]:
        siaug(stage)
    minutes = (time.monotonic() - began) / 60
    print(f"RESULT seed {args.seed}, {minutes:.1f} min: scored {scored_auroc():.4f}; {candidate_aurocs()}")
    if args.tenth:
        edit_params(lambda params: params["split"].update(label_fraction=0.1))
        for stage in ["split", *SUPERVISED]:
            siaug(stage)
        print(f"RESULT seed {args.seed}, a tenth of the labels: {candidate_aurocs()}")


if __name__ == "__main__":
    main()
