"""The scan stage: list each set's files and read its tables, so that a mistake stops the run at once."""

import os
import sys
from contextlib import suppress
from dataclasses import asdict
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.listing import is_document, list_files
from monai_siaug.ingest.stage import retry_after
from monai_siaug.labels import layouts
from monai_siaug.labels.attach import BY_PATH, with_paths
from monai_siaug.labels.class_folders import class_folders
from monai_siaug.labels.keyed_sheet import NoHeader, open_sheet
from monai_siaug.labels.label_table import LabelTable, read_labels, read_opened, tidy
from monai_siaug.labels.names import label_names
from monai_siaug.labels.spelling import Speller
from monai_siaug.labels.table_file import cached_reports, read_table, write_table
from monai_siaug.labels.unmatched import check_unmatched
from monai_siaug.params import Params
from monai_siaug.params.data import DataSet
from monai_siaug.params.labels import Labels
from monai_siaug.storage.locking import sole_writer
from monai_siaug.storage.parquet import write_parquet
from monai_siaug.xray import NotAnImage, UnreadableImage, read_header

Kind = Literal["labels", "reports", "weak_labels"]
KINDS: list[Kind] = ["labels", "reports", "weak_labels"]
LABELS = paths.DATA / "labels"
HEADERS_TO_TRY = 1000


def scan(params: Params) -> None:
    with sole_writer(paths.LISTING):
        if params.data.phantoms:
            from monai_siaug.phantoms.sites import draw_phantoms

            draw_phantoms(paths.PHANTOMS, params.data.phantoms)
        sets = dict(sorted(params.data.sets.items()))
        listings = {name: list_files(entry.images.expanduser()) for name, entry in sets.items()}
        tables = {
            name: {kind: tables_for(entry, listings[name], params.labels, kind) for kind in KINDS}
            for name, entry in sets.items()
        }
        _refuse_shared_images(sets, {name: kinds["labels"] for name, kinds in tables.items()})
        _learnt(tables[params.data.named("train")[0]], params.labels)
        listing = pd.concat([files.assign(set=name) for name, files in listings.items()])
        write_parquet(listing, paths.LISTING, retry_after=retry_after(listing))
        written = set()
        for name, kinds in tables.items():
            print(f"{name}: {len(listings[name]):,} files")
            for kind, some in kinds.items():
                for number, table in enumerate(some, 1):
                    written.add(file := _stored(name, kind, number))
                    write_table(table, file)
                    _show(name, table)
        for stale in set(LABELS.glob("*.parquet")) - written:
            stale.unlink()


def _show(name: str, table: LabelTable) -> None:
    if labels := label_names(table.rows):
        print(f"{name}: {len(labels)} labels from {table.source} ({table.layout}): {', '.join(labels)}")
    for note in table.notes:
        print(f"{name}: {note}", file=sys.stderr)


def _stored(name: str, kind: Kind, number: int) -> Path:
    first = (kind, number) == ("labels", 1)
    return LABELS / (f"{name}.parquet" if first else f"{name}.{kind}.{number}.parquet")


def scanned_tables(name: str, kind: Kind = "labels") -> list[LabelTable]:
    """A set's tables of one kind, as scan stored them. Every set has at least one under `labels`."""
    files = list(takewhile(Path.exists, (_stored(name, kind, number) for number in count(1))))
    if kind == "labels" and not files:
        raise SiaugError(f"The set '{name}' has not been scanned yet. Run `dvc repro`.")
    return [read_table(file) for file in files]


def labels_to_learn(name: str, settings: Labels) -> list[str]:
    """labels.learn, or else the radiologist's labels, or else those of the reports and weak labels."""
    return _learnt({kind: scanned_tables(name, kind) for kind in KINDS}, settings)


def _learnt(tables: dict[Kind, list[LabelTable]], settings: Labels) -> list[str]:
    def filled_in(kinds: list[Kind]) -> list[str]:
        some = (table.rows.dropna(axis=1, how="all") for kind in kinds for table in tables[kind])
        return sorted({name for rows in some for name in label_names(rows)}, key=str.casefold)

    if not (offered := filled_in(KINDS)):
        raise SiaugError("The training set's tables have no label filled in.")
    wanted = list(dict.fromkeys(map(Speller(settings, offered), settings.learn)))
    if missing := [name for name in wanted if name not in offered]:
        raise SiaugError(
            f"labels.learn: the training set has no '{missing[0]}'. It has {', '.join(offered)}."
        )
    return wanted or filled_in(["labels"]) or offered


def tables_for(
    entry: DataSet, files: pd.DataFrame, settings: Labels, kind: Kind = "labels"
) -> list[LabelTable]:
    """A set's tables of one kind, read and checked against its files. `labels.attach` joins them."""
    images = files[~is_document(files.path)]
    tables: list[LabelTable] = []
    for path in entry.tables(kind):  # a later table may use, and must spell alike, an earlier one's names
        names = [*(name for table in tables for name in label_names(table.rows)), *settings.findings]
        tables.append(_read(path, kind, entry, settings.model_copy(update={"findings": names})))
    if kind == "labels" and not tables:
        tables = [_among_the_images(entry, files, images.path, settings)]
    for table in tables:
        table.covers_more |= kind != "labels"
        _check_headers(table, images, settings)
    return [with_paths(table, images.path, entry.images.expanduser(), settings) for table in tables]


def _read(path: Path, kind: Kind, entry: DataSet, settings: Labels) -> LabelTable:
    if kind == "reports":
        return cached_reports(path, settings, bool(entry.test_from))
    if not path.is_dir():
        return read_labels(path, settings, bool(entry.test_from), alone=len(entry.tables(kind)) == 1)
    if table := _published_table(sorted(path.rglob("*.csv*")), entry, settings):
        return table
    raise SiaugError(f"{path} is a folder without the tables of a public data set. Name the table itself.")


def _among_the_images(entry: DataSet, files: pd.DataFrame, images: pd.Series, settings: Labels) -> LabelTable:
    locations = files.location[files.path.str.endswith((".csv", ".csv.gz"))]
    candidates = [Path(os.fsdecode(location)) for location in locations]
    if found := _published_table(candidates, entry, settings) or class_folders(images, settings):
        return found
    if entry.role != "pretrain" and not (entry.reports or entry.weak_labels):
        raise SiaugError(
            f"There are no labels for {entry.images}: it holds no table of a public data set, and its "
            "folders are not named after labels. Give a table as `labels` or `reports`, or, if the folders "
            "are classes, list them in labels.findings. A set without labels can have the role 'pretrain'."
        )
    return LabelTable(tidy(pd.DataFrame({"key": images})), "file", "no labels")


def _published_table(candidates: list[Path], entry: DataSet, settings: Labels) -> LabelTable | None:
    for name in dict.fromkeys(name for layout in layouts.LAYOUTS for name in layout.tables.split()):
        for path in (path for path in candidates if path.name == name and path.is_file()):
            sheet = None
            with suppress(NoHeader):
                sheet = open_sheet(path, settings)
            if sheet and name in sheet.layout.tables.split():
                return read_opened(path, sheet, settings, bool(entry.test_from))
    return None


def _check_headers(table: LabelTable, files: pd.DataFrame, settings: Labels) -> None:
    """Look for one match. In a large set with few labels there may be none in reach; then split decides."""
    kinds = table.rows.keyed_by.unique().tolist()
    if not kinds or set(kinds) & set(BY_PATH):
        return
    keys, headers = set(table.rows.key.str.upper()), []
    for location in files.location.sample(min(len(files), HEADERS_TO_TRY), random_state=0):
        with suppress(NotAnImage, UnreadableImage, OSError):
            headers.append(asdict(read_header(Path(os.fsdecode(location)))))
            if any(headers[-1][kind].upper() in keys for kind in kinds):
                return
    # Had a fiftieth of the files a row, all these tries would miss once in 600 million runs.
    if len(files) <= HEADERS_TO_TRY or len(files) / 50 <= len(keys) <= len(files):
        check_unmatched(table, table.rows, pd.DataFrame(headers, columns=kinds), settings)


def _refuse_shared_images(sets: dict[str, DataSet], tables: dict[str, list[LabelTable]]) -> None:
    nih, rsna = (
        [name for name in sets if any(table.layout == layout.name for table in tables[name])]
        for layout in (layouts.NIH, layouts.RSNA)
    )
    if nih and rsna and len({sets[name].role for name in nih + rsna}) > 1:
        raise SiaugError(
            f"'{rsna[0]}' (RSNA) is drawn from the images of '{nih[0]}' (NIH) under other names, so held-out "
            "patients would be trained on. Leave one of them out."
        )
