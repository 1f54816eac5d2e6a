"""siaug monitor: how often it raises an alarm on real X-rays, and its time on 500,000 results.

    python -m benchmarks.monitoring [MODEL] [--periods 100]

MODEL must have been trained on nih-128 without its test patients; without it, only the time is measured.
Each picture is scored once by siaug-score. Periods of 200 are drawn from those results.
"""

import argparse
import json
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.process import measure
from benchmarks.workspace import NIH, NIH_TABLE
from monai_siaug.deployed.ledger import Ledger, Result
from tests.deployed.ledgers import new_ledger
from tests.monitor.made_up import Site

IMAGES, BRIGHTENED, CHILDREN = 200, 800, 400
MONITOR = ["siaug", "monitor", "scores.csv"]


def scored(model: Path, folder: Path) -> tuple[dict[str, list[Result]], dict]:
    """The results of each kind of picture, with what a DICOM header would say of them."""
    facts = pd.read_csv(NIH_TABLE, index_col=0).loc[(NIH / "test_list.txt").read_text().split()]
    facts.index = facts.index.str.removesuffix(".png")
    children = np.random.default_rng(0).permutation(sorted(NIH.parent.glob("kermany-224/*/*/*")))[:CHILDREN]
    for kind in ("ordinary", "gamma", "children"):
        (folder / "images" / kind).mkdir(parents=True)
    for number, name in enumerate(facts.index):
        picture = Image.open(NIH / "images" / f"{name}.jpg").convert("L")
        picture.save(folder / f"images/ordinary/{name}.png")
        if number < BRIGHTENED:
            picture.point(lambda grey: round(255 * (grey / 255) ** 0.7)).save(
                folder / f"images/gamma/{name}.png"
            )
    for number, file in enumerate(children):
        Image.open(file).save(folder / f"images/children/{number}.png")
    scores = folder / "once.csv"
    subprocess.run([Path(sys.executable).with_name("siaug-score"), model, folder / "images", "-o", scores])
    kinds: dict[str, list[Result]] = {}
    with Ledger.reading(scores) as ledger:
        for result in ledger.results("1"):
            kind, name = Path(result.path).parent.name, Path(result.path).stem
            patient, view = (
                facts.loc[name, ["Patient ID", "View Position"]] if kind != "children" else (name, "")
            )
            kinds.setdefault(kind, []).append(result._replace(patient=f"{kind} {patient}", view=view))
        return kinds, ledger.models()


def draw(results: list[Result], count: int, whole_patients: bool, rng: np.random.Generator) -> list[Result]:
    groups = (
        pd.factorize(pd.Series([each.patient for each in results]))[0]
        if whole_patients
        else np.arange(len(results))
    )
    order = np.argsort(rng.random(len(results))[groups], kind="stable")
    return [results[number] for number in order[:count]]


def alarm_rates(kinds: dict[str, list[Result]], models: dict, folder: Path, periods: int) -> pd.DataFrame:
    ordinary, rng = kinds["ordinary"], np.random.default_rng(0)
    mixes = {
        "no change": [(ordinary, IMAGES)],
        "a third children": [(ordinary, IMAGES - IMAGES // 3), (kinds["children"], IMAGES // 3)],
        "gamma 0.7": [(kinds["gamma"], IMAGES)],
        "AP only": [([each for each in ordinary if each.view == "AP"], IMAGES)],
    }
    headers = {"id and view": {}, "id only": {"view": ""}, "none": {"view": "", "patient": ""}}
    trials = pd.MultiIndex.from_product([["images", "patients"], headers, mixes, range(periods)])
    with new_ledger(folder / "scores.csv") as ledger:
        for model, info in models.items():
            ledger.add_model(model, json.dumps(info))
        for week, (drawn, header, mix, _) in enumerate(trials):
            day = str(date.today() - timedelta(weeks=len(trials) - week))
            results = [
                each for pool, count in mixes[mix] for each in draw(pool, count, drawn == "patients", rng)
            ]
            for number, result in enumerate(results):
                ledger.save(
                    result._replace(id=None, image=f"{week} {number}", study_date=day, **headers[header])
                )
    subprocess.run([sys.executable, "-m", "monai_siaug", *MONITOR[1:]], cwd=folder)
    alarms = [period["alarm"] for period in json.loads((folder / "monitor.json").read_text())["periods"]]
    rates = pd.Series(alarms, trials.rename(["drawn as", "header", None, "n"])).groupby(
        level=[0, 1, 2], sort=False
    )
    return 100 * rates.mean().unstack(sort=False)


def speed(folder: Path) -> dict[str, float]:
    site = Site([f"Finding {number}" for number in range(15)])
    with site.recording(folder / "scores.csv"):
        for week in range(250):
            for scanner in range(10):
                site.week(week, 200, scanner=f"Scanner {scanner}")
    return measure(MONITOR, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path, nargs="?")
    parser.add_argument("--periods", type=int, default=100)
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        if arguments.model:
            rates = alarm_rates(*scored(arguments.model, Path(name)), Path(name), arguments.periods)
            print("Periods with an alarm, %", rates.round(1).to_string(), sep="\n")
        else:
            print("500,000 results:", speed(Path(name)))


if __name__ == "__main__":
    main()
