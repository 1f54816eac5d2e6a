"""Findings read from reports: agreement with Open-i's reference labels, and the time for many reports.

    python -m benchmarks.report_labels --part held-out --reports 200000

The rules were written with the tuning half in view. Do not read the held-out half's text or errors.
The timed table is made of Open-i's sentences, each with a number of its own, so that none is seen twice.
"""

import argparse
import csv
import hashlib
import os
import re
import sys
import timeit
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.process import measure
from monai_siaug.labels.reports.labelling import label_reports
from monai_siaug.labels.reports.vocabulary import load_vocabulary
from monai_siaug.labels.spelling import Speller
from monai_siaug.params.labels import Labels

SEED = 17
ENDLESS = [
    "no effusion, ",
    "effusion not seen ",
    "heart enlarged ",
    "a: ",
    "of\n",
    "<a",
    "&#9",
    "9",
    " ",
    "?",
]


def open_i(data: Path, part: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One half's reports and reference labels."""
    reports, reference = (
        pd.read_csv(data / f"openi/{name}.csv", index_col=0, keep_default_na=False)
        for name in ("reports", "reference")
    )
    is_held_out = [hashlib.sha256(f"{SEED} {key}".encode()).digest()[0] % 2 == 1 for key in reports.index]
    reports = reports[pd.Series(is_held_out, reports.index) == (part == "held-out")]
    return reports, reference.loc[reports.index].rename(columns=Speller(Labels()))


def agreement(reports: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """An unlabelled report counts as negative."""
    calls = label_reports(reports, load_vocabulary()).labels[reference.columns]
    positive, present, uncertain = reference == 1, calls == 1, calls == -1
    cells = {"positives": positive, "present": present, "right": present & positive, "uncertain": uncertain}
    table = pd.DataFrame({name: cell.sum() for name, cell in cells.items()})
    table["uncertain positives"] = (uncertain & positive).sum()
    table.loc["All"] = table.sum()
    both = table.positives + table.present
    table["F1"] = 2 * table.right / both
    table["F1 without uncertain"] = 2 * table.right / (both - table["uncertain positives"])
    table["uncertain share"] = table.uncertain / (table.uncertain + table.present)
    return table


def write_table(path: Path, reports: pd.Series, count: int) -> None:
    random, texts = Random(0), reports[reports != ""].tolist()
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["accession_number", "report"])
        for number in range(count):
            table.writerow([f"A{number}", re.sub(r"\.(?=\s|$)", f" {number}.", random.choice(texts))])


def growth(piece: str) -> float:
    """How many times as long one endless sentence takes at ten times the length."""
    vocabulary, seconds = load_vocabulary(), []
    for size in (8_000, 80_000):
        report = pd.DataFrame({"report": ["no " * (size // 9) + piece * (size // len(piece))]})
        seconds.append(min(timeit.repeat(partial(label_reports, report, vocabulary), repeat=3, number=1)))
    return seconds[1] / seconds[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("SIAUG_TEST_DATA", "../shared/data"))
    parser.add_argument("--part", choices=["tuning", "held-out"], default="tuning")
    parser.add_argument("--reports", type=int, default=0, help="how many to time `siaug labels` on")
    args = parser.parse_args()
    reports, reference = open_i(args.data, args.part)
    print(f"{len(reports):,} reports, {args.part}")
    print(agreement(reports, reference).round(3).to_string())
    if args.reports:
        print(
            f"A sentence of ten times the length takes at most {max(map(growth, ENDLESS)):.0f} times as long."
        )
        with TemporaryDirectory() as name:
            write_table(path := Path(name, "reports.csv"), reports.report, args.reports)
            command = [sys.executable, "-m", "monai_siaug", "labels", path, "--from-reports"]
            print(
                f"{args.reports:,} reports, {path.stat().st_size / 1e6:.0f} MB:", measure(command, Path(name))
            )


if __name__ == "__main__":
    main()
