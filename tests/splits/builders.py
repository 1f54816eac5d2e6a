"""Quick synthetic data for tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug.ingest.store import Store, StoreWriter
from monai_siaug.labels.names import LABEL
from monai_siaug.splits.cohort import Cohort
from monai_siaug.splits.split_file import unpack, write_split


def make_cohort(folder, count, size=32, labels=("A", "B"), seed=0):
    """Noise, with stripes at an angle of its own for each finding. Two images per patient.

    Calls with other seeds add to the same store, folder/store.
    """
    random = np.random.default_rng(seed)
    targets = (random.random((count, len(labels))) < 0.4).astype(np.float32)
    down, across = np.mgrid[:size, :size]
    angles = np.pi * np.arange(len(labels))[:, None, None] / len(labels)
    stripes = 40 * np.sin((down * np.cos(angles) + across * np.sin(angles)) * 2 * np.pi / 8)
    writer = StoreWriter(Path(folder) / "store", size)
    rows = []
    for number, target in enumerate(targets):
        picture = random.normal(128, 15, (size, size)) + np.tensordot(target, stripes, 1)
        record = {"location": f"{seed}/{labels}/{number}".encode(), "outcome": "stored"}
        rows.append(
            {
                "digest": writer.add(record, picture.clip(0, 255).astype(np.uint8))["digest"],
                "patient": f"{seed}-{number // 2}",
                "sex": "FM"[number // 2 % 2],
                "age": float(20 + number // 2 % 60),
                "view": ("PA", "AP")[number % 2],
                "manufacturer": "",
            }
            | {LABEL + label: value for label, value in zip(labels, target, strict=True)}
        )
    writer.commit()
    return Cohort.of(*unpack(pd.DataFrame(rows)), Store(writer.folder))


def make_splits(data, count=64, size=32, labels=("A", "B"), sites=()):
    """Write the store and splits that `load_cohort(..., data=data)` reads, with `count` images a part."""

    def part(seed):
        cohort = make_cohort(data, count, size, labels, seed)
        return cohort.table.assign(**{LABEL + name: cohort.targets[:, n] for n, name in enumerate(labels)})

    splits, names = Path(data) / "splits", ["train", "validation", "test"]
    (splits / "external").mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(names):
        images = part(seed)
        write_split(images, splits / f"{name}.parquet")
        if name == "train":
            write_split(images.drop(columns=[LABEL + label for label in labels]), splits / "pool.parquet")
    for number, site in enumerate(sites, 1):
        parts = [part(3 * number + seed).assign(part=name) for seed, name in enumerate(names)]
        write_split(pd.concat(parts), splits / "external" / f"{site}.parquet", with_parts=True)
