"""A cohort straight from a folder and a label table, outside the pipeline."""

import sys
from collections import Counter
from pathlib import Path

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.listing import list_files
from monai_siaug.ingest.scan import tables_for
from monai_siaug.ingest.stage import ingest_files, outcomes
from monai_siaug.ingest.store import Store
from monai_siaug.params.data import DataSet
from monai_siaug.params.labels import Labels
from monai_siaug.splits.cohort import Cohort
from monai_siaug.splits.joining import exclusions, join_labels, keep_one_copy, leave_out
from monai_siaug.splits.split_file import unpack


def cohort_from_files(
    images: Path, labels: Path | None, size: int, label_settings: Labels, scratch: Path
) -> tuple[Cohort, dict[str, int]]:
    """Every labelled image of a folder, decoded into `scratch`, and how many files were left out and why."""
    entry = DataSet(role="external", images=images, labels=labels)
    files = list_files(entry.images)
    [table] = tables_for(entry, files, label_settings)
    for note in table.notes:
        print(note, file=sys.stderr)
    # An archive may hold far more than was labelled, and only a header can match a row that names no file.
    wanted = files[files.path.isin(table.rows.path)] if "path" in table.rows else files
    index, _ = ingest_files(wanted, scratch / paths.STORE.name, size)
    rows, orphans = join_labels(outcomes(wanted, index), [table], label_settings)
    keep_one_copy(rows, preferred=rows.labelled)
    leave_out(rows, ~rows.labelled, "no label")
    left_out = Counter(exclusions(rows, orphans)) + Counter({"no label": len(files) - len(wanted)})
    used = rows[rows.excluded == ""].sort_values("digest")
    if used.empty:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in left_out.items())
        raise SiaugError(f"No image in {images} is both readable and labelled ({reasons}).")
    if unidentified := int((~used.identified).sum()):
        print(
            f"Warning: {unidentified:,} images have no patient id, so intervals may be too narrow.",
            file=sys.stderr,
        )
    return Cohort.of(*unpack(used), Store(scratch / paths.STORE.name)), dict(left_out)
