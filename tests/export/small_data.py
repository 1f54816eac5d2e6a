"""Stores and splits of simple pictures, written directly so that no file needs decoding."""

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.ingest.store import StoreWriter
from monai_siaug.labels.names import LABEL
from monai_siaug.splits.split_file import write_split

LABELS = ["Effusion", "Nodule"]
SIZE = 32


def draw(count, seed=0):
    """Pictures that brighten downwards, and their targets. Label k brightens cell k of a 4 x 4 grid."""
    random = np.random.default_rng(seed)
    targets = (random.random((count, len(LABELS))) < 0.4).astype(np.float32)
    cells = random.normal(0, 12, (count, 16))
    cells[:, : len(LABELS)] += 30 * targets
    pictures = np.kron(cells.reshape(count, 4, 4), np.ones((SIZE // 4, SIZE // 4)))
    pictures += np.linspace(50, 180, SIZE)[:, None] + random.normal(0, 3, pictures.shape)
    return pictures.clip(0, 255).astype(np.uint8), targets


def write_store(pictures, targets, patients, labels=LABELS):
    """Fill the store of the working directory, and return a table with a row for each picture."""
    paths.STORE.mkdir(parents=True, exist_ok=True)
    store = StoreWriter(paths.STORE, pictures.shape[1])
    digests = [store.add({"location": b"%d" % n}, picture)["digest"] for n, picture in enumerate(pictures)]
    store.commit()
    description = {"sex": "", "age": np.nan, "view": "", "manufacturer": ""}
    columns = {LABEL + label: column for label, column in zip(labels, targets.T, strict=True)}
    return pd.DataFrame({"digest": digests, "patient": patients, **description, **columns})


def write_splits(train, validation, test, pool=None):
    (paths.SPLITS / "external").mkdir(parents=True, exist_ok=True)
    pool = (train if pool is None else pool).filter(regex=f"^(?!{LABEL})")
    for part, images in {"pool": pool, "train": train, "validation": validation, "test": test}.items():
        write_split(images, paths.SPLITS / f"{part}.parquet")
