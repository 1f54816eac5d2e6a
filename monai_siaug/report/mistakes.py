"""The misses and false alarms by accession number, for a radiologist to look up. A local file."""

from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug.report.evidence import Evidence
from monai_siaug.report.records import write_table
from monai_siaug.splits.cohort import Cohort
from monai_siaug.splits.manifest import read_manifest
from monai_siaug.stats.metrics import number
from monai_siaug.storage.spreadsheet import as_text

FILE_NAME = "mistakes.csv"
IDS = ["accession_number", "study_instance_uid", "path"]


def files_of(cohort: Cohort, set_name: str) -> pd.DataFrame:
    """The manifest's row for each image of one of the workspace's cohorts."""
    manifest = read_manifest()
    used = manifest[(manifest.set == set_name) & (manifest.outcome == "used")].drop_duplicates("digest")
    return used.set_index("digest").reindex(cohort.table.digest).reset_index()


def write_mistakes(folder: Path, evidence: Evidence, files: pd.DataFrame) -> None:
    """`files` has IDS for each image. Only verdicts can be mistakes, and the worst come first."""
    scored, rows = evidence.scored, []
    ids = files[IDS].fillna("").map(as_text).to_numpy()[evidence.units.firsts]
    reference = "mined from reports" if evidence.mined else "labels"
    for label, truth, probabilities, threshold in zip(
        scored.labels, scored.targets.T, scored.probabilities.T, scored.thresholds, strict=True
    ):
        if threshold is None:
            continue
        called = probabilities >= threshold
        for kind, wrong in {"miss": (truth == 1) & ~called, "false alarm": (truth == 0) & called}.items():
            found = np.flatnonzero(wrong & ~scored.unfamiliar)
            for row in found[np.argsort(-np.abs(probabilities[found] - threshold), kind="stable")]:
                figures = number(probabilities[row]), number(threshold)
                rows.append([as_text(label), kind, *ids[row], *figures, reference])
    write_table(
        folder / FILE_NAME, ["finding", "mistake", *IDS, "probability", "threshold", "reference"], rows
    )
