"""The ingest stage: decode each new or changed file once, on all cores, into the store."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from monai_siaug import paths, xray
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.listing import is_document
from monai_siaug.ingest.store import FILE_KEY, HEADER_TEXT, INDEX, StoreWriter
from monai_siaug.params import Params
from monai_siaug.storage.locking import sole_writer
from monai_siaug.storage.parquet import read_parquet
from monai_siaug.workers import WorkerLost, map_isolated
from monai_siaug.xray.errors import Mask
from monai_siaug.xray.reader import ImageFile, opened
from monai_siaug.xray.selection import skip_reason

COMMIT_SECONDS = 5.0
NOT_AN_IMAGE = "not an image"
# Raise this when the header fields or the choice of images change: every header is then read again.
RULES = 1

Decoded = tuple[dict[str, Any], np.ndarray | None]


def ingest(params: Params) -> None:
    listing, _ = read_parquet(paths.LISTING)
    index, decoded = ingest_files(listing, paths.STORE, params.data.size)
    print(f"Decoded {decoded:,} new or changed files.")
    for name, entry in params.data.sets.items():
        files = outcomes(listing[listing["set"] == name], index)
        print(
            f"{name}: " + ", ".join(f"{n:,} {outcome}" for outcome, n in files.outcome.value_counts().items())
        )
        lost = files[files.outcome.isin(["unreadable", "failed"])]
        if len(lost) > entry.max_unreadable * (files.outcome != "skipped").sum():
            examples = "".join(f"\n  {file.path}: {file.reason}" for file in lost.head(5).itertuples())
            raise SiaugError(
                f"{len(lost):,} files in {entry.images} cannot be read, which is more than the share that "
                f"data.sets.{name}.max_unreadable allows ({entry.max_unreadable:g}):{examples}"
            )


def ingest_files(
    files: pd.DataFrame, folder: Path, size: int, pipeline: int | None = None
) -> tuple[pd.DataFrame, int]:
    """Bring the store up to date with a listing. Returns its index and how many files that took."""
    with sole_writer(folder):
        store = StoreWriter(folder, size, pipeline)
        if store.damaged_files:
            print(f"The pictures of {store.damaged_files:,} files were damaged, and are decoded again.")
        wanted = files.loc[~is_document(files.path), FILE_KEY].drop_duplicates()
        known = wanted.merge(store.index, how="left")
        todo = known[(known.rules != RULES) | (known.outcome == "failed")].fillna({"digest": ""})
        if len(todo):
            _decode_into(store, todo, size)
        if gone := len(set(store.index.location) - set(wanted.location)):
            print(
                f"{gone:,} files of earlier runs are gone. Their pictures and ids are erased from the store."
            )
        # Erasing comes last, so that a file that was only moved or touched keeps its slot.
        listed = store.index[FILE_KEY].merge(wanted, how="left", indicator=True)["_merge"] == "both"
        store.keep_only(listed.to_numpy())
        return store.index, len(todo)


def retry_after(listing: pd.DataFrame) -> int:
    """When ingest last failed on a listed file for a passing cause, or 0. It makes DVC run ingest again."""
    file = paths.STORE / INDEX
    if not file.exists():
        return 0
    index, _ = read_parquet(file, [*FILE_KEY, "outcome"])
    failed = index[
        (index.outcome == "failed") & (index.bytes > 0)
    ]  # a mended link changes the listing anyway
    return file.stat().st_mtime_ns if len(failed) and len(failed.merge(listing)) else 0


def outcomes(files: pd.DataFrame, index: pd.DataFrame) -> pd.DataFrame:
    """Each listed file with what ingest made of it."""
    files = files.merge(index, on=FILE_KEY, how="left").drop(
        columns=[*FILE_KEY, "slot", "rules"], errors="ignore"
    )
    files = files.reindex(columns=files.columns.union(HEADER_TEXT, sort=False))  # an older index has fewer
    documents = is_document(files.path)
    if (files.outcome.isna() & ~documents).any():
        raise SiaugError("Some listed files have not been ingested yet. Run `dvc repro`.")
    text = ["outcome", "reason", "digest", *HEADER_TEXT]
    files[text] = files[text].fillna("").astype(str)
    files.loc[documents, ["outcome", "reason"]] = ["skipped", NOT_AN_IMAGE]
    return files


def _decode_into(store: StoreWriter, todo: pd.DataFrame, size: int) -> None:
    files = todo[[*FILE_KEY, "digest"]].itertuples(index=False, name=None)
    results = map_isolated(partial(_make_decoder, size, store.pixel_pipeline), files)
    next_commit = time.monotonic() + COMMIT_SECONDS
    try:
        for file, result in tqdm(results, "Decoding", len(todo), unit="file", disable=None):
            lost = isinstance(result, WorkerLost)
            record, picture = ({"outcome": "failed", "reason": result.reason}, None) if lost else result
            store.add(dict(zip(FILE_KEY, file[:-1], strict=True)) | record | {"rules": RULES}, picture)
            if (started := time.monotonic()) >= next_commit:
                store.commit()
                # A commit rewrites the index. Spacing them by their cost keeps the whole run linear.
                next_commit = time.monotonic() + max(COMMIT_SECONDS, 30 * (time.monotonic() - started))
    except KeyboardInterrupt:
        store.commit()
        raise
    store.commit()


def _make_decoder(size: int, pipeline: int) -> Callable[[tuple], Decoded]:
    return partial(_decode, (size, pipeline))


def _decode(settings: tuple[int, int], file: tuple) -> Decoded:
    try:
        with opened(Path(os.fsdecode(file[0]))) as content:
            return _record(ImageFile(*content), *settings, digest=file[-1])
    except xray.NotAnImage as error:
        return {"outcome": "skipped", "reason": str(error) if isinstance(error, Mask) else NOT_AN_IMAGE}, None
    except xray.UnreadableImage as error:
        return {"outcome": "unreadable", "reason": str(error)}, None
    except OSError as error:
        return {"outcome": "failed", "reason": error.strerror or type(error).__name__}, None


def _record(file: ImageFile, size: int, pipeline: int, digest: str) -> Decoded:
    """Decodes nothing if the header rules the file out, or if its picture is stored under `digest`."""
    record = {name: getattr(file.header, name) for name in [*HEADER_TEXT, "age"]}
    turned = pipeline < 2 and not file.header.upright
    if reason := skip_reason(file.header) or (turned and "stored turned or mirrored"):
        return record | {"outcome": "skipped", "reason": reason}, None
    return record | {"outcome": "stored", "digest": digest}, None if digest else file.picture(size, pipeline)
