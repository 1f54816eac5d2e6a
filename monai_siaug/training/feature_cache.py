"""A frozen encoder's features by picture, so that a round with new labels extracts none again."""

from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.ingest.store import INDEX
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.locking import sole_writer
from monai_siaug.storage.parquet import read_parquet


class FeatureCache:
    """It starts empty if the file was made by another encoder, or is missing or damaged."""

    def __init__(self, name: str, encoder_hash: str, width: int, store: Path) -> None:
        self.file, self.encoder_hash = paths.FEATURES / f"{name}.npz", encoder_hash
        self.digests, self.features = pd.Index([], dtype=str), np.empty((0, width), np.float32)
        with suppress(FileNotFoundError, BadZipFile, EOFError, ValueError), np.load(self.file) as stored:
            if stored["encoder"] == encoder_hash:
                self.digests, self.features = pd.Index(stored["digests"]), stored["features"]
        # The features of an erased picture go too.
        kept = self.digests.isin(read_parquet(store / INDEX, ["digest"])[0].digest)
        self.digests, self.features, self.changed = self.digests[kept], self.features[kept], not kept.all()

    def add(self, digests: pd.Series, features: np.ndarray) -> None:
        self.digests = self.digests.append(pd.Index(digests))
        self.features = np.concatenate([self.features, features])
        self.changed = True

    def rows(self, digests: pd.Series) -> np.ndarray:
        return self.features[self.digests.get_indexer(digests)]

    def save(self) -> None:
        arrays = {"digests": self.digests.to_numpy(str), "features": self.features}
        with sole_writer(self.file, wait=True), replacing(self.file) as scratch:
            np.savez(scratch, allow_pickle=False, encoder=self.encoder_hash, **arrays)
