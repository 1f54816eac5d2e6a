"""Finding the copies among many pictures, without comparing each with every other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from tqdm import tqdm

from monai_siaug.ingest.store import Store
from monai_siaug.splits import likeness
from monai_siaug.splits.patients import components

# Signatures are compared within cells, as in an inverted-file index. Each picture lies in several.
CELL_SIZE, CELLS_OF_A_PICTURE = 3000, 8
MIN_COSINE = 0.5
BATCH = 256


def exposures(digests: pd.Series, store: Store) -> pd.Series:
    """For each digest, the smallest digest among the picture and its copies. Empty stays empty."""
    distinct = digests[digests != ""].drop_duplicates().sort_values(ignore_index=True)
    first = distinct.groupby(find_copies(read_thumbnails(distinct, store))).transform("first")
    return digests.map(first.set_axis(distinct)).fillna("").astype(str)


def read_thumbnails(digests: pd.Series, store: Store) -> np.ndarray:
    slots = store.slots(digests)
    thumbs = np.empty((len(slots), likeness.SIDE, likeness.SIDE), np.uint8)
    for rows in tqdm(_batches(np.argsort(slots)), "Looking for copies", leave=False, disable=None):
        thumbs[rows] = likeness.thumbnails(store.pictures(slots[rows]))
    return thumbs


def find_copies(thumbs: np.ndarray) -> np.ndarray:
    """A number for each thumbnail, which it shares with its copies."""
    if len(thumbs) < 2:
        return np.arange(len(thumbs))
    signatures = _whitened([likeness.signatures(batch) for batch in _batches(thumbs)])
    pairs = np.unique(np.concatenate(list(_close_pairs(signatures))), axis=0)
    copies = [
        batch[likeness.difference(thumbs[batch[:, 0]], thumbs[batch[:, 1]]) < likeness.MAX_DIFFERENCE]
        for batch in _batches(pairs)
    ]
    return components(np.concatenate([pairs[:0], *copies]).T, len(thumbs))


def _whitened(batches: list[np.ndarray]) -> np.ndarray:
    """Damps what all chests share, which would make strangers look close. Few pictures change little."""
    scatter, directions = np.linalg.eigh(sum(batch.T @ batch for batch in batches))
    damping = directions / np.sqrt(scatter / (0.1 * scatter.mean() + 5) + 1)
    return np.concatenate([likeness.unit(batch @ damping) for batch in batches])


def _close_pairs(signatures: np.ndarray) -> Iterator[np.ndarray]:
    """Each picture with the closest one before it in each of its cells: enough to chain all copies."""
    for members in _cells(signatures):
        vectors = signatures[members]
        for rows in _batches(np.arange(len(members))):
            cosines = vectors[rows] @ vectors[: rows[-1] + 1].T
            cosines[:, rows[0] :] = np.tril(cosines[:, rows[0] :], -1)
            best = cosines.argmax(axis=1)
            close = cosines[rows - rows[0], best] > MIN_COSINE
            yield np.column_stack([members[rows[close]], members[best[close]]])


def _cells(signatures: np.ndarray) -> list[np.ndarray]:
    count = len(signatures) * CELLS_OF_A_PICTURE // CELL_SIZE
    if count <= CELLS_OF_A_PICTURE**2:  # comparing all pairs is as quick
        return [np.arange(len(signatures))]
    centres = signatures[np.linspace(0, len(signatures) - 1, count).astype(int)]
    nearest = [
        np.argpartition(batch @ centres.T, -CELLS_OF_A_PICTURE)[:, -CELLS_OF_A_PICTURE:].ravel()
        for batch in _batches(signatures)
    ]
    cells = pd.Series(np.concatenate(nearest))
    return [np.asarray(places) // CELLS_OF_A_PICTURE for places in cells.groupby(cells).indices.values()]


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
