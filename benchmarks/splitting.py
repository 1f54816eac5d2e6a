"""`siaug scan` and `siaug split` on a set shaped like MIMIC-CXR, beside a plain pandas script, on Linux.

    python -m benchmarks.splitting --images 40000 400000

Neither stage opens an image, so the files are empty and the store is filled with noise. The plain script
only lists, joins and splits by patient: it looks for no leaks or copies, checks no picture and keeps no
record. Times include imports.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.process import measure
from monai_siaug import paths
from monai_siaug.ingest.listing import list_files
from monai_siaug.ingest.store import FILE_KEY, StoreWriter

COMMAND = Path(sys.executable).with_name("siaug")
SIZE = 32
LABELS = [
    "Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Enlarged Cardiomediastinum", "Fracture",
    "Lung Lesion", "Lung Opacity", "No Finding", "Pleural Effusion", "Pleural Other", "Pneumonia",
    "Pneumothorax", "Support Devices",
]  # fmt: skip
PLAIN = """
from pathlib import Path
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit
files = pd.DataFrame([(p.stem, str(p)) for p in Path("../set").rglob("*.jpg")], columns=["dicom_id", "path"])
views, labels = (pd.read_csv(f"../set/mimic-cxr-2.0.0-{name}.csv") for name in ("metadata", "chexpert"))
rows = files.merge(views[views.ViewPosition != "LL"]).merge(labels)
for name, part in zip("ab", next(GroupShuffleSplit(1).split(rows, groups=rows.subject_id))):
    rows.iloc[part].to_parquet(name)
"""


def write_set(folder: Path, count: int) -> None:
    """Two images a study, one in four of them lateral, and three studies a patient."""
    number = np.arange(count)
    images = pd.DataFrame(
        {
            "dicom_id": [f"{n:08x}-" * 4 + "0" * 8 for n in number],
            "subject_id": 10_000_000 + number // 6,
            "study_id": 50_000_000 + number // 2,
            "ViewPosition": np.where(number % 4, "PA", "LL"),
        }
    )
    for name, subject, study, _ in images.itertuples(index=False):
        file = folder / f"files/p10/p{subject}/s{study}/{name}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    images.to_csv(folder / "mimic-cxr-2.0.0-metadata.csv", index=False)
    studies = images[["subject_id", "study_id"]].drop_duplicates()
    studies[LABELS] = np.random.default_rng(0).choice([1, 0, -1, np.nan], (len(studies), len(LABELS)))
    studies.to_csv(folder / "mimic-cxr-2.0.0-chexpert.csv", index=False)


def write_workspace(folder: Path, images: Path) -> None:
    store, random = StoreWriter(folder / paths.STORE, SIZE), np.random.default_rng(0)
    for file in list_files(images)[FILE_KEY].to_dict("records"):
        store.add(file | {"outcome": "stored"}, random.integers(0, 256, (SIZE, SIZE), np.uint8))
    store.commit()
    (folder / paths.PARAMS).write_text(f"data: {{sets: {{set: {{role: train, images: {images}}}}}}}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--images", type=int, nargs="+", default=[10_000, 100_000])
    commands = {
        "siaug scan": [COMMAND, "scan"],
        "siaug split": [COMMAND, "split"],
        "plain script": [sys.executable, "-c", PLAIN],
    }
    results = []
    for count in parser.parse_args().images:
        with TemporaryDirectory() as name:
            images, workspace = Path(name, "set"), Path(name, "workspace")
            # Set up elsewhere: a child's peak memory starts from that of its parent.
            with ProcessPoolExecutor(1) as builder:
                builder.submit(write_set, images, count).result()
                builder.submit(write_workspace, workspace, images).result()
            results += [
                {"images": count, "run": run, **measure(commands[run], workspace)} for run in commands
            ]
    print(pd.DataFrame(results).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
