"""The ingest stage: decode each new or changed file once, on all cores, into the store."""

import hashlib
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
from monai_siaug.ingest.store import FILE_KEY, HEADER_TEXT, StoreWriter
from monai_siaug.params import Params
from monai_siaug.storage.locking import sole_writer
from monai_siaug.storage.parquet import read_parquet
from monai_siaug.workers import WorkerLost, map_isolated
from monai_siaug.xray.selection import skip_reason

COMMIT_SECONDS = 5.0
NOT_AN_IMAGE = "not an image"

Decoded = tuple[dict[str, Any], np.ndarray | None]


def ingest(params: Params) -> None:
    listing, _ = read_parquet(paths.LISTING)
    index, decoded = ingest_files(listing, paths.STORE, params.data.size)
    print(f"Decoded {decoded:,} new or changed files.")
    if gone := len(set(index.location) - set(listing.location)):
        print(f"{gone:,} files of earlier runs are gone. Their pictures stay in {paths.STORE}, unused.")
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


def ingest_files(files: pd.DataFrame, folder: Path, size: int) -> tuple[pd.DataFrame, int]:
    """Bring the store up to date with a listing. Returns its index and how many files that took."""
    with sole_writer(folder):
        store = StoreWriter(folder, size, _decoder_version())
        settled = store.index.loc[store.index.outcome != "failed", FILE_KEY]
        wanted = files.loc[~is_document(files.path), FILE_KEY].drop_duplicates()
        todo = wanted[wanted.merge(settled, how="left", indicator=True)["_merge"].to_numpy() == "left_only"]
        if len(todo):
            _decode_into(store, todo, size)
        return store.index, len(todo)


def outcomes(files: pd.DataFrame, index: pd.DataFrame) -> pd.DataFrame:
    """Each listed file with what ingest made of it."""
    files = files.merge(index, on=FILE_KEY, how="left").drop(columns=[*FILE_KEY, "slot"])
    documents = is_document(files.path)
    if (files.outcome.isna() & ~documents).any():
        raise SiaugError("Some listed files have not been ingested yet. Run `dvc repro`.")
    text = ["outcome", "reason", "digest", *HEADER_TEXT]
    files[text] = files[text].fillna("").astype(str)
    files.loc[documents, ["outcome", "reason"]] = ["skipped", NOT_AN_IMAGE]
    return files


def _decoder_version() -> str:
    """Pictures from other pixel code would differ from what the scorer sees, so they are not kept."""
    sources = sorted(Path(xray.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]


def _decode_into(store: StoreWriter, todo: pd.DataFrame, size: int) -> None:
    import monai_siaug.transforms  # noqa: F401  (before forking, so that the workers share one MONAI)

    results = map_isolated(partial(_make_decoder, size), todo.itertuples(index=False, name=None))
    next_commit = time.monotonic() + COMMIT_SECONDS
    try:
        for file, result in tqdm(results, "Decoding", len(todo), unit="file", disable=None):
            lost = isinstance(result, WorkerLost)
            record, picture = ({"outcome": "failed", "reason": result.reason}, None) if lost else result
            store.add(dict(zip(FILE_KEY, file, strict=True)) | record, picture)
            if (started := time.monotonic()) >= next_commit:
                store.commit()
                # A commit rewrites the index. Spacing them by their cost keeps the whole run linear.
                next_commit = time.monotonic() + max(COMMIT_SECONDS, 30 * (time.monotonic() - started))
    except KeyboardInterrupt:
        store.commit()
        raise
    store.commit()


def _make_decoder(size: int) -> Callable[[tuple], Decoded]:
    from monai_siaug.transforms import xray_pipeline

    return partial(_decode, xray_pipeline(size))


def _decode(pipeline: Callable, file: tuple) -> Decoded:
    path = Path(os.fsdecode(file[0]))
    try:
        try:
            decoded = pipeline({"image": path})
            header, picture = decoded["header"], np.asarray(decoded["image"])[0]
        except xray.UnreadableImage:
            # A CT volume or an ultrasound loop is no loss, even if we could not have decoded it.
            header, picture = xray.read_header(path), None
            if not skip_reason(header):
                raise
    except xray.NotAnImage:
        return {"outcome": "skipped", "reason": NOT_AN_IMAGE}, None
    except xray.UnreadableImage as error:
        return {"outcome": "unreadable", "reason": str(error)}, None
    except OSError as error:
        return {"outcome": "failed", "reason": error.strerror or type(error).__name__}, None
    record = {name: getattr(header, name) for name in [*HEADER_TEXT, "age"]}
    if reason := skip_reason(header):
        return record | {"outcome": "skipped", "reason": reason}, None
    return record | {"outcome": "stored"}, picture
