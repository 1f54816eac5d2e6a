"""Every command, from `init` to the nightly score, on a small and a large set of invented images.

Pictures are 32 px and training takes one epoch, so that the networks hide as little as possible of
what the commands cost around them.
"""

import argparse
import os
import shlex
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.process import measure
from benchmarks.workspace import change_params

SIZE, FINDINGS = 32, 14
SETTINGS = {
    "data": {"size": SIZE},
    "model": {"encoder": "resnet18"},
    "probe": {"frozen": False},
    "selection": {"ensemble": False},
    "pretrain": {
        "methods": ["simsiam"],
        "start": "random",
        "epochs": 1,
        "probes": 1,
        "views": {"size": None},
    },
    "finetune": {"epochs": 1, "batch_size": 128, "baselines": ["scratch"]},
    "distil": {"epochs": 1},
    "gate": {"min_auroc": 0},
}
ROLES = "--column 'Finding*=label'"
NEW_SET = "--images ../new/images --labels ../new/labels.csv --other-site"
BEFORE_INIT = ["siaug --help", "siaug-score --help", f"siaug labels labels.csv {ROLES}"]
INIT = f"siaug init workspace --images images --labels labels.csv --preset cpu {ROLES}"
IN_WORKSPACE = {
    **{f"siaug {stage}": f"siaug {stage}" for stage in ["scan", "ingest", "split"]},
    "siaug ingest, nothing new": "siaug ingest",
    **{
        f"siaug {stage}": f"siaug {stage}"
        for stage in [
            "gallery",
            "pretrain",
            "probe",
            "finetune",
            "baseline",
            "distil",
            "evaluate",
            "export",
            "report",
        ]
    },
    "dvc commit": "dvc commit --force dvc.yaml",
    "dvc repro, nothing to do": "dvc repro",
    "git commit": "sh -c 'git add -A && git commit -m trained'",
    "siaug registry register": "siaug registry register",
    "siaug registry promote": "siaug registry promote v1.0.0 prod",
    "siaug registry list": "siaug registry list",
    "siaug registry get": "siaug registry get prod -o ../model.onnx",
    "siaug-score": "siaug-score classifier@prod ../images -o ../scores.csv",
    "siaug-score, nothing new": "siaug-score classifier@prod ../images -o ../scores.csv",
    "siaug evaluate MODEL": f"siaug evaluate classifier@prod {NEW_SET}",
    "siaug calibrate": f"siaug calibrate classifier@prod {NEW_SET} -o ../calibrated.onnx",
    "siaug monitor": "siaug monitor ../scores.csv -o ../monitor.html",
    "siaug suggest": "siaug suggest -n 200 -o ../sheet.xlsx",
    "siaug upgrade, nothing to do": "siaug upgrade",
}


def write_set(folder: Path, count: int, seed: int = 0) -> None:
    """Four images a patient. Each finding brightens a patch of its own. The last tenth have no labels."""
    random = np.random.default_rng(seed)
    present = random.random((count, FINDINGS)) < np.geomspace(0.3, 0.03, FINDINGS)
    rows = ["image,patient_id,sex,age," + ",".join(f"Finding {number}" for number in range(FINDINGS))]
    for number, findings in enumerate(present):
        patches = np.append(findings, [0, 0]).reshape(4, 4).repeat(SIZE // 4, 0).repeat(SIZE // 4, 1)
        picture = random.integers(0, 160, (SIZE, SIZE)) + 90 * patches
        file = folder / f"images/{number // 1000}/{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture.astype(np.uint8)).save(file)
        patient = number // 4
        cells = findings.astype(int) if number < 0.9 * count else [""] * FINDINGS
        facts = [file.name, patient, "FM"[patient % 2], 20 + patient % 70, *cells]
        rows.append(",".join(map(str, facts)))
    (folder / "labels.csv").write_text("\n".join(rows))


def run(name: str, command: str, folder: Path) -> None:
    print(
        "{:<30}{seconds:8.2f} s{peak GB:7.2f} GB".format(name, **measure(shlex.split(command), folder)),
        flush=True,
    )


def time_commands(folder: Path, count: int) -> None:
    print(f"{count:,} images")
    with ProcessPoolExecutor(1) as builder:  # keeps this process, and so each child's starting peak, small
        builder.submit(write_set, folder, count).result()
        builder.submit(write_set, folder / "new", count, 1).result()
    for command in BEFORE_INIT:
        run(command.partition(" labels.csv")[0], command, folder)
    run("siaug init", INIT, folder)
    workspace = folder / "workspace"
    change_params(workspace, **SETTINGS)
    for name, command in IN_WORKSPACE.items():
        run(name, command, workspace)
    change_params(workspace, export={"int8": True})
    run("siaug export, with INT8", "siaug export", workspace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[1_000, 100_000])
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Benchmark", f"GIT_{role}_EMAIL": "benchmark@example.org"}
    for count in parser.parse_args().images:
        with TemporaryDirectory() as scratch:
            time_commands(Path(scratch), count)
