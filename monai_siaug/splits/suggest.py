"""Which studies a radiologist should label next, and how many more each finding needs."""

from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.scan import labels_to_learn
from monai_siaug.params import Params
from monai_siaug.splits.manifest import MANIFEST, read_manifest
from monai_siaug.splits.partition import PARTS
from monai_siaug.splits.reading_sheet import write_sheet
from monai_siaug.splits.sampling import draws
from monai_siaug.splits.split_file import read_split
from monai_siaug.stats.metrics import MIN_PATIENTS, patients_with

HELD_OUT = PARTS[1:]


def suggest(params: Params, count: int, file: Path) -> None:
    if file.suffix.lower() != ".xlsx":
        raise SiaugError(f"{file} must end in .xlsx, which keeps the zeros of accession numbers.")
    if file.exists():
        raise SiaugError(f"{file} exists, and may hold somebody's work. Name another file with -o.")
    [name] = params.data.named("train")
    files = read_manifest().query("set == @name and outcome != 'missing'")
    waiting = _unread(files, params.split.seed)
    if waiting.empty:
        raise SiaugError(
            f"Every study of '{name}' either has a radiologist's labels already or cannot be used, "
            f"as when it has no patient id. {MANIFEST} gives the reasons."
        )
    studies = waiting.drop_duplicates("study")
    chosen = studies.assign(later=studies.part == "train").sort_values("later", kind="stable").head(count)
    write_sheet(
        _keys(waiting[waiting.study.isin(chosen.study)], files), labels_to_learn(name, params.labels), file
    )

    sizes = ", ".join(f"{(chosen.part == part).sum():,} for {part}" for part in [*HELD_OUT, "train"])
    print(f"{file} lists {len(chosen):,} studies, drawn at random: {sizes}.")
    if (paths.SPLITS / "test.parquet").is_file():
        print(f"\nA finding needs {MIN_PATIENTS} patients with it, and as many without, in each part:")
        print(needs(studies.part.value_counts()).to_string())
        print("'studies to read' is an estimate from how common the finding is. * is more than are left.\n")
    print(f"When the sheet is filled in, add it to data.sets.{name}.labels, and run `dvc repro`.")


def needs(left: pd.Series) -> pd.DataFrame:
    """For validation and test: the radiologist's positive patients, the shortfall and the work it takes."""
    splits = {part: read_split(paths.SPLITS / f"{part}.parquet") for part in PARTS}
    tables, [labels, *_], arrays = zip(*splits.values(), strict=True)
    table, targets = pd.concat(tables), np.concatenate(arrays)
    known = patients_with(~np.isnan(targets), table.study).clip(min=1)
    rates = np.stack([patients_with(targets == value, table.patient) / known for value in (1, 0)])
    columns = {}
    for part in HELD_OUT:
        table, _, targets = splits[part]
        read = ~table.weak.to_numpy()[:, None]
        have = np.stack([patients_with((targets == value) & read, table.patient) for value in (1, 0)])
        short = (MIN_PATIENTS - have).clip(min=0)
        work = np.ceil(np.divide(short, rates, out=np.full(short.shape, np.inf), where=rates > 0)).max(axis=0)
        columns[part, "positive"] = have[0]
        columns[part, "more needed"] = short.max(axis=0)
        columns[part, "studies to read"] = [
            "unknown" if np.isinf(studies) else f"{studies:,.0f}" + "*" * int(studies > left.get(part, 0))
            for studies in work
        ]
    return pd.DataFrame(columns, labels)


def _unread(files: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The images of the studies that no radiologist has labelled, in a random order that lasts."""
    read = files.study[files.labels == "radiologist"]
    waiting = files[(files.outcome == "used") & (files.reason == "") & ~files.study.isin(read)]
    waiting = waiting.sort_values("digest")
    lots = draws(waiting.groupby("study").digest.transform("first"), f"suggest {seed}")
    return waiting.iloc[np.argsort(lots, kind="stable")]


def _keys(images: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """A row for each study, named by the first key that names no other. Without one, a row for each file."""
    keys, unnamed = pd.DataFrame(index=images.index), pd.Series(True, images.index)
    for column in ("accession_number", "study_instance_uid"):
        studies = files.study[files.digest != ""].groupby(files[column]).nunique()
        fits = unnamed & (images[column] != "") & (images[column].map(studies) == 1)
        keys[column] = images[column].where(fits, "")
        unnamed &= ~fits
    keys["file"] = images.path.where(unnamed, "")
    return keys.loc[:, (keys != "").any()].drop_duplicates()
