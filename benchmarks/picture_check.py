"""The share of right and wrong pictures that get no verdict from siaug-score.

    python -m benchmarks.picture_check MODEL [--each 200]

MODEL must have been trained on nih-128 without its test patients. Each fault is made of `--each` test
chests. Last, the check is fitted anew with the 20 laterals hidden among its training pictures.
"""

import argparse
import contextlib
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.workspace import NIH
from monai_siaug.screening.check import MOST_PICTURES, screen

WRONG = NIH.parent / "wrong-pictures"
FAULTS = {
    "mirrored": np.fliplr,
    "turned left": np.rot90,
    "turned right": lambda picture: np.rot90(picture, 3),
    "turned over": lambda picture: np.rot90(picture, 2),
    "flipped": np.flipud,
    "inverted": np.invert,
    "left half": lambda picture: picture[:, :64],
    "right half": lambda picture: picture[:, 64:],
    "upper half": lambda picture: picture[:64],
    "lower half": lambda picture: picture[64:],
    "one half black": lambda picture: picture * (np.arange(128) < 64),
    "last 15% black": lambda picture: picture * (np.arange(128) < 109)[:, None],
}


def read(files) -> np.ndarray:
    return np.array([Image.open(file).convert("L") for file in files])


def listed(name: str) -> list[Path]:
    return [(NIH / "images" / line).with_suffix(".jpg") for line in (NIH / name).read_text().split()]


def write_cases(folder: Path, each: int) -> None:
    chests = read(listed("test_list.txt"))
    few = np.random.default_rng(0).permutation(chests)[:each]
    cases = {"ordinary": chests} | {name: map(spoil, few) for name, spoil in FAULTS.items()}
    for kind in ("frontal", "lateral", "hand"):
        cases[kind] = read(sorted((WRONG / kind).iterdir()))
    for name, pictures in cases.items():
        (folder / name).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            Image.fromarray(picture).save(folder / name / f"{number}.png")


def refusals(model: Path, folder: Path) -> pd.DataFrame:
    scores = folder / "scores.csv"
    subprocess.run([Path(sys.executable).with_name("siaug-score"), model, folder / "cases", "-o", scores])
    rows = pd.read_csv(scores, keep_default_na=False)
    rows["refused"] = rows.status != "ok"
    rows["by the check"] = rows.message.str.startswith("the picture seems")
    kinds = rows.groupby(rows.path.map(lambda path: Path(path).parent.name).rename(None))
    return (kinds[["refused", "by the check"]].mean() * 100).round(1).assign(pictures=kinds.size())


def hidden_laterals() -> str:
    chests = np.random.default_rng(0).permutation(listed("train_val_list.txt"))[:MOST_PICTURES]
    pictures = read([*sorted((WRONG / "lateral").iterdir()), *chests])
    slots, start = np.arange(len(pictures)), time.process_time()
    left_out = np.array(screen(pictures.__getitem__, slots, slots)) != ""
    return (
        f"Left out of training: {left_out[:20].sum()} of 20 hidden laterals and {left_out[20:].mean():.1%} "
        f"of {len(chests):,} chests, in {time.process_time() - start:.0f} CPU seconds."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--each", type=int, default=200)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        write_cases(Path(folder, "cases"), arguments.each)
        print(refusals(arguments.model, Path(folder)).to_string())
        with contextlib.chdir(folder):
            print(hidden_laterals())


if __name__ == "__main__":
    main()
