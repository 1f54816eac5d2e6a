"""The scan stage: list each set's files and read its labels, so that a mistake stops the run at once."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.listing import is_document, list_files
from monai_siaug.ingest.store import FILE_KEY, INDEX
from monai_siaug.labels import layouts
from monai_siaug.labels.class_folders import class_folders
from monai_siaug.labels.label_table import LabelTable, open_table, read_labels, read_opened, tidy
from monai_siaug.labels.matching import match_files, match_ids
from monai_siaug.labels.names import label_names
from monai_siaug.labels.spelling import Speller
from monai_siaug.params import Params
from monai_siaug.params.data import DataSet
from monai_siaug.params.labels import Labels
from monai_siaug.storage.locking import sole_writer
from monai_siaug.storage.parquet import read_parquet, write_parquet
from monai_siaug.xray import NotAnImage, UnreadableImage, read_header

LABELS = paths.DATA / "labels"
HEADERS_TO_TRY = 1000


def scan(params: Params) -> None:
    with sole_writer(paths.LISTING):
        if params.data.phantoms:
            from monai_siaug.phantoms.sites import draw_phantoms

            draw_phantoms(paths.PHANTOMS, params.data.phantoms)
        sets = dict(sorted(params.data.sets.items()))
        listings = {name: list_files(entry.images.expanduser()) for name, entry in sets.items()}
        tables = {name: labels_for(entry, listings[name], params.labels) for name, entry in sets.items()}
        _refuse_shared_images(sets, tables)
        learnt_labels(tables[params.data.named("train")[0]], params.labels)
        listing = pd.concat([files.assign(set=name) for name, files in listings.items()])
        write_parquet(listing, paths.LISTING, retry_after=_last_failure(listing))
        for stale in set(LABELS.glob("*.parquet")) - {LABELS / f"{name}.parquet" for name in sets}:
            stale.unlink()
        for name, table in tables.items():
            facts = {"keyed_by": table.keyed_by, "layout": table.layout, "has_patients": table.has_patients}
            write_parquet(table.rows, LABELS / f"{name}.parquet", **facts)
            labels = label_names(table.rows)
            print(f"{name}: {len(listings[name]):,} files, {len(labels)} labels ({table.layout})")
            for note in table.notes:
                print(f"{name}: {note}", file=sys.stderr)


def _last_failure(listing: pd.DataFrame) -> int:
    """When ingest last failed on a listed file for a passing cause, or 0. It makes DVC run ingest again."""
    file = paths.STORE / INDEX
    if not file.exists():
        return 0
    index, _ = read_parquet(file, [*FILE_KEY, "outcome"])
    failed = index[
        (index.outcome == "failed") & (index.bytes > 0)
    ]  # a mended link changes the listing anyway
    return file.stat().st_mtime_ns if len(failed) and len(failed.merge(listing)) else 0


def scanned_labels(name: str) -> LabelTable:
    rows, facts = read_parquet(LABELS / f"{name}.parquet")
    return LabelTable(rows, facts["keyed_by"], facts["layout"], facts["has_patients"])


def learnt_labels(table: LabelTable, settings: Labels) -> list[str]:
    offered = label_names(table.rows.dropna(axis=1, how="all"))
    wanted = list(dict.fromkeys(map(Speller(settings, offered), settings.learn)))
    if missing := [name for name in wanted if name not in offered]:
        raise SiaugError(
            f"labels.learn: the training set has no '{missing[0]}'. It has {', '.join(offered)}."
        )
    if not offered:
        raise SiaugError("The training set's label table has no label filled in.")
    return wanted or offered


def labels_for(entry: DataSet, files: pd.DataFrame, settings: Labels) -> LabelTable:
    """A set's labels. Rows that name files become one row per file, with its `path` ("" if there is none)."""
    images = files[~is_document(files.path)]
    if entry.labels and not entry.labels.expanduser().is_dir():
        table = read_labels(entry.labels.expanduser(), settings, entry.test_from)
    else:
        found = _published_table(entry, files, settings) or class_folders(images.path, settings)
        if found is None and entry.role != "pretrain":
            raise SiaugError(
                f"There are no labels for {entry.images}: it holds no table of a public data set, and its "
                "folders are not named after labels. Give a table as `labels`, or, if the folders are "
                "classes, list them in labels.learn. A set without labels can have the role 'pretrain'."
            )
        table = found or LabelTable(tidy(pd.DataFrame({"key": images.path})), "file", "no labels")
    if table.keyed_by in ("file", "folder"):
        _attach_paths(table, images.path, entry)
    else:
        _check_headers(table, images, entry)
    return table


def _published_table(entry: DataSet, files: pd.DataFrame, settings: Labels) -> LabelTable | None:
    if entry.labels:
        candidates = sorted(entry.labels.expanduser().rglob("*.csv*"))
    else:
        tables = files.location[files.path.str.endswith((".csv", ".csv.gz"))]
        candidates = [Path(os.fsdecode(location)) for location in tables]
    for name in dict.fromkeys(name for layout in layouts.LAYOUTS for name in layout.tables.split()):
        for path in (path for path in candidates if path.name == name):
            if (opened := open_table(path)) and name in opened[1].tables.split():
                return read_opened(path, *opened, settings, entry.test_from)
    return None


def _attach_paths(table: LabelTable, files: pd.Series, entry: DataSet) -> None:
    rows = table.rows
    if table.keyed_by == "folder":
        matches = match_ids(rows.key, files.str.extract(r"([^/]*)/[^/]*$")[0].fillna(""))
    else:
        matches = match_files(rows.key, files, entry.images.expanduser().absolute().as_posix())
    if (matches < 0).all():
        raise no_match(entry, table, files.iloc[0])
    matched = rows.iloc[matches[matches >= 0]].assign(path=files.to_numpy()[matches >= 0])
    unmatched = rows.iloc[np.setdiff1d(np.arange(len(rows)), matches)].assign(path="")
    table.rows = pd.concat([matched, unmatched], ignore_index=True).astype({"path": str})


def _check_headers(table: LabelTable, files: pd.DataFrame, entry: DataSet) -> None:
    """Look for one match. In a large set with few labels there may be none in reach; then split decides."""
    keys, example = set(table.rows.key.str.upper()), ""
    for location in files.location.sample(min(len(files), HEADERS_TO_TRY), random_state=0):
        with suppress(NotAnImage, UnreadableImage, OSError):
            found = getattr(read_header(Path(os.fsdecode(location))), table.keyed_by)
            if found.upper() in keys:
                return
            example = example or found
    # Had a fiftieth of the files a row, all these tries would miss once in 600 million runs.
    if len(files) <= HEADERS_TO_TRY or len(files) / 50 <= len(keys) <= len(files):
        raise no_match(entry, table, example)


def no_match(entry: DataSet, table: LabelTable, example: str) -> SiaugError:
    theirs = f"such as '{example}'" if example else "none"
    return SiaugError(
        f"No row of {entry.labels or 'the label table'} matches an image in {entry.images}. The table has "
        f"{table.keyed_by} values such as '{table.rows.key.iloc[0]}'; the images have {theirs}."
    )


def _refuse_shared_images(sets: dict[str, DataSet], tables: dict[str, LabelTable]) -> None:
    nih, rsna = (
        [name for name in sets if tables[name].layout == one.name] for one in (layouts.NIH, layouts.RSNA)
    )
    if nih and rsna and len({sets[name].role for name in nih + rsna}) > 1:
        raise SiaugError(
            f"'{rsna[0]}' (RSNA) is drawn from the images of '{nih[0]}' (NIH) under other names, so held-out "
            "patients would be trained on. Leave one of them out."
        )
