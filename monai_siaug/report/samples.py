"""Labelled images of patients that a model has not seen: a folder's, or the workspace's test set."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.params.labels import Labels
from monai_siaug.report import verdict
from monai_siaug.report.evidence import Rival
from monai_siaug.report.exposure import Subject
from monai_siaug.report.mistakes import files_of
from monai_siaug.report.scoring import positions
from monai_siaug.splits.cohort import Cohort, load_cohort
from monai_siaug.splits.loose_files import cohort_from_files


class Sample(NamedTuple):
    title: str
    sources: dict[str, str]  # for the page
    cohort: Cohort
    files: pd.DataFrame  # the path and ids of each image, by its digest
    excluded: dict[str, int]
    overlap: verdict.Remark
    rival: Rival | None = None


def _unseen(subject: Subject, title: str, cohort: Cohort, files: pd.DataFrame, other_site: bool) -> Sample:
    known = subject.exposure.among(cohort.table, other_site=other_site)
    tone, text = verdict.overlap("here", known, cohort.table.patient)
    if known.by_id.any():
        text += " If these ids are another hospital's and match by chance, add --other-site."
    if known.rows.all():
        raise SiaugError(f"Nothing new to judge the model on. {text}")
    fresh = cohort.take(np.flatnonzero(~known.rows))
    return Sample(title, {}, fresh, files.set_index("digest"), known.counts(), verdict.Remark(tone, text))


def held_out_sample(subject: Subject, set_name: str) -> Sample:
    test = load_cohort("test")
    return _unseen(subject, "Internal test set", test, files_of(test, set_name), other_site=False)


@contextmanager
def new_sample(
    subject: Subject, images: Path, labels: Path | None, settings: Labels, other_site: bool
) -> Iterator[Sample]:
    info = subject.model.info
    settings = settings.model_copy(update={"learn": info.labels})
    with TemporaryDirectory(prefix="siaug-evaluate-") as scratch:
        cohort, excluded = cohort_from_files(
            images, labels, info.size, settings, Path(scratch), info.pixel_pipeline
        )
        if not positions(cohort.labels).keys() & positions(info.labels).keys():
            raise SiaugError(
                f"The model predicts {', '.join(info.labels)}, but these images are labelled "
                f"{', '.join(cohort.labels)}. Match them with --rename THEIRS=OURS."
            )
        sample = _unseen(subject, "New data", cohort, cohort.table, other_site)
        given = {"Images": images, "Labels": labels}
        yield sample._replace(
            sources={name: str(path.absolute()) for name, path in given.items() if path},
            excluded={reason: count for reason, count in excluded.items() if count} | sample.excluded,
        )
