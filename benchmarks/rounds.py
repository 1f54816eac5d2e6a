"""With the cpu preset's frozen ConvNeXt alone, on the NIH sample: weak labels, and a round of labelling.

weak: a simulation. A tenth of the training labels is kept, and all are also given as weak labels, with a
tenth of each finding's positives dropped and as many added.
round: the time of `dvc repro` after 2,000 labels have grown by 200.
"""

import argparse
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import candidate_aurocs, run_stages
from benchmarks.workspace import NIH_TABLE, change_params, init_with_nih
from monai_siaug import paths
from monai_siaug.params import load_params


def findings() -> pd.DataFrame:
    table = pd.read_csv(NIH_TABLE, index_col="Image Index")
    return table["Finding Labels"].str.get_dummies("|").rename_axis("file")


def weak() -> None:
    noisy, random = findings(), np.random.default_rng(0)
    for name, truth in findings().items():
        flips = [
            random.choice(truth.index[truth == value], truth.sum() // 10, replace=False) for value in (0, 1)
        ]
        noisy.loc[np.concatenate(flips), name] ^= 1
    noisy.to_csv("weak.csv")
    aurocs = {}
    for name, share, table in [
        ("all labels", 1, None),
        ("a tenth", 0.1, None),
        ("with weak", 0.1, "weak.csv"),
    ]:
        change_params(
            Path(), split={"label_fraction": share}, data={"sets": {"main": {"weak_labels": table}}}
        )
        run_stages(["scan", "ingest", "split", "train", "evaluate"])
        aurocs[name] = float(re.findall(r"0\.\d+", candidate_aurocs())[0])
    full, tenth, helped = aurocs.values()
    print(
        f"RESULT test macro AUROC {aurocs}: {(helped - tenth) / (full - tenth):.0%} of the gap is recovered"
    )


def labelling_round() -> None:
    shuffled = findings().sample(frac=1, random_state=0)
    (paths.DATA / "parts.parquet").unlink(missing_ok=True)
    only_these = {"main": {"labels": "round.csv", "weak_labels": None}}
    change_params(Path(), split={"label_fraction": 1}, data={"sets": only_these})
    for count in (2000, 2200):
        shuffled[:count].to_csv("round.csv")
        began = time.monotonic()
        subprocess.run(["dvc", "repro"], check=True)
        print(f"RESULT {count:,} labels: dvc repro took {time.monotonic() - began:.0f} s", flush=True)


def main() -> None:
    parts = {"weak": weak, "round": labelling_round}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the workspace, which may be one that this made before")
    parser.add_argument("part", choices=parts)
    args = parser.parse_args()
    if not args.folder.exists():
        init_with_nih(args.folder, "cpu")
    os.chdir(args.folder)
    frozen = [each.encoder.model_dump() for each in load_params().candidates() if each.recipe == "frozen"]
    change_params(Path(), model={"encoder": frozen[:1]})
    parts[args.part]()


if __name__ == "__main__":
    main()
