"""A cohort straight from a folder and a label table, outside the pipeline."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.listing import list_files
from monai_siaug.ingest.scan import tables_for
from monai_siaug.ingest.stage import ingest_files, outcomes
from monai_siaug.ingest.store import INDEX, Store
from monai_siaug.labels.attach import BY_PATH
from monai_siaug.params.data import DataSet
from monai_siaug.params.labels import Labels
from monai_siaug.splits.cohort import Cohort
from monai_siaug.splits.copies import exposures, find_copies, read_thumbnails
from monai_siaug.splits.joining import HEADER_IDS, exclusions, join_labels, keep_one_copy, leave_out
from monai_siaug.splits.pseudonyms import add_pseudonyms, listed
from monai_siaug.splits.secret import KEY, Secret
from monai_siaug.splits.split_file import unpack
from monai_siaug.storage.parquet import read_parquet
from monai_siaug.storage.presence import is_there


def cohort_from_files(
    images: Path,
    labels: Path | None,
    size: int,
    label_settings: Labels,
    scratch: Path,
    pipeline: int | None = None,
) -> tuple[Cohort, dict[str, int]]:
    """Every labelled image of a folder, decoded into `scratch`, and how many files were left out and why.

    Its table has each image's `path` and HEADER_IDS too.
    """
    entry = DataSet(role="external", images=images, labels=labels)
    files = list_files(entry.images)
    tables = tables_for(entry, files, label_settings)
    for note in (note for table in tables for note in table.notes):
        print(note, file=sys.stderr)
    # An archive may hold far more than was labelled, and only a header can match a row that names no file.
    named = pd.concat([table.rows for table in tables])
    wanted = files[files.path.isin(named.path)] if named.keyed_by.isin(BY_PATH).all() else files
    index, _ = ingest_files(wanted, scratch / paths.STORE.name, size, pipeline)
    store, stored = Store(scratch / paths.STORE.name), outcomes(wanted, index)
    stored["exposure"] = exposures(stored.digest, store)
    rows, orphans = join_labels(stored, tables, [], label_settings)
    keep_one_copy(rows, preferred=rows.labelled)
    leave_out(rows, ~rows.labelled, "no label")
    left_out = Counter(exclusions(rows, orphans)) + Counter({"no label": len(files) - len(wanted)})
    secret = Secret.at_hand()
    used = add_pseudonyms(rows, secret)[rows.excluded == ""].sort_values("digest", ignore_index=True)
    if used.empty:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in left_out.items())
        raise SiaugError(f"No image in {images} is both readable and labelled ({reasons}).")
    if unidentified := int((~used.identified).sum()):
        print(
            f"Warning: {unidentified:,} images have no patient id, so intervals may be too narrow.",
            file=sys.stderr,
        )
    if is_there(KEY) and is_there(paths.STORE / INDEX):
        used["picture"] = _with_known_copies(used.digest, store, secret)
    table, names, targets = unpack(used)
    return Cohort.of(table.join(used[["path", *HEADER_IDS]]), names, targets, store), dict(left_out)


def _with_known_copies(digests: pd.Series, store: Store, secret: Secret) -> np.ndarray:
    """A model knows a picture only pixel for pixel. The workspace's store can tell what it is a copy of."""
    index, _ = read_parquet(paths.STORE / INDEX, ["digest"])
    known = index.digest[index.digest != ""].drop_duplicates()
    thumbs = [read_thumbnails(digests, store), read_thumbnails(known, Store(paths.STORE, one_pass=True))]
    exposure = pd.Series(find_copies(np.concatenate(thumbs)))
    ours = exposure[: len(digests)]
    related = pd.concat([digests, known], ignore_index=True)[exposure.isin(ours)]
    return ours.map(listed(secret.pseudonyms(related), exposure[related.index])).to_numpy()
