"""The same evidence for any exported model, on newly labelled images or beside another product."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params.labels import Labels
from monai_siaug.report import mistakes, verdict
from monai_siaug.report.evidence import Rival, gather
from monai_siaug.report.exposure import Subject
from monai_siaug.report.provenance import now, provenance
from monai_siaug.report.records import record, write_metrics, write_plot_tables
from monai_siaug.report.report_page import Story, write_report
from monai_siaug.report.scoring import positions, score
from monai_siaug.report.verdict import Remark
from monai_siaug.splits.cohort import Cohort
from monai_siaug.splits.joining import NO_IMAGE
from monai_siaug.splits.loose_files import cohort_from_files
from monai_siaug.storage.locking import sole_writer


class Sample(NamedTuple):
    """Labelled images of patients that the model has not seen."""

    title: str
    source: str
    cohort: Cohort
    files: pd.DataFrame  # each image's path and ids, before any was left out, by digest
    excluded: dict[str, int]
    overlap: Remark


def unseen(
    subject: Subject, cohort: Cohort, other_site: bool = False
) -> tuple[Cohort, dict[str, int], Remark]:
    known = subject.exposure.among(cohort.table, other_site=other_site)
    tone, text = verdict.overlap("here", known, cohort.table.patient)
    text += " If these ids are another hospital's and match by chance, add --other-site." * bool(
        known.by_id.any()
    )
    if known.rows.all():
        raise SiaugError(f"Nothing new to judge the model on. {text}")
    return cohort.take(np.flatnonzero(~known.rows)), known.counts(), Remark(tone, text)


@contextmanager
def new_sample(
    subject: Subject, images: Path, labels: Path | None, settings: Labels, other_site: bool
) -> Iterator[Sample]:
    info = subject.model.info
    settings = settings.model_copy(update={"learn": info.labels})
    with TemporaryDirectory(prefix="siaug-evaluate-") as scratch:
        labelled, excluded = cohort_from_files(images, labels, info.size, settings, Path(scratch))
        if not positions(labelled.labels).keys() & positions(info.labels).keys():
            raise SiaugError(
                f"The model predicts {', '.join(info.labels)}, but these images are labelled "
                f"{', '.join(labelled.labels)}. Match them with --rename THEIRS=OURS."
            )
        cohort, known, overlap = unseen(subject, labelled, other_site)
        source = f"{images.absolute()}" + (f", labelled by {labels.absolute()}" if labels else "")
        excluded = {reason: count for reason, count in (excluded | known).items() if count}
        yield Sample("New data", source, cohort, labelled.table, excluded, overlap)


def _keep_patients_out_of_git(folder: Path) -> None:
    with (folder / ".gitignore").open("ab+") as ignore:
        ignore.seek(0)
        present = ignore.read().splitlines()
        for name in (paths.REPORT.name, mistakes.FILE_NAME):
            if (rule := f"/*{name}*".encode()) not in present:  # the file, and its lock
                ignore.write(b"\n" + rule + b"\n")


def evaluate(
    subject: Subject, sample: Sample, folder: Path, resamples: int, rival: Rival | None = None
) -> None:
    """Write report.html, metrics.json, mistakes.csv and plots/ into `folder`."""
    model, cohort, page = subject.model, sample.cohort, folder / paths.REPORT.name
    evidence = gather(sample.title, score(model, cohort, sample.title), resamples, rival)
    remarks = [
        *verdict.against_other_product(evidence),
        sample.overlap,
        *verdict.weak_spots(evidence, model.info),
        verdict.unfamiliar({"here": evidence}),
    ]
    if evidence.patients == evidence.images:
        alone = "Each image counts as a patient. If patient ids are missing, the intervals may be too narrow."
        remarks.append(Remark("plain", alone))
    files = len(cohort) + sum(count for reason, count in sample.excluded.items() if reason != NO_IMAGE)
    story = Story(
        title="Evaluation",
        headline=verdict.headline(evidence, "these patients"),
        remarks=remarks,
        resamples=resamples,
        sources={sample.title: {"role": "evaluate", "files": files, "excluded": sample.excluded}},
        provenance=provenance(model, subject.version) | {"Images": sample.source},
    )
    with sole_writer(page):
        _keep_patients_out_of_git(folder)
        write_report(page, model, [evidence], story)
        write_plot_tables(folder, evidence)
        mistakes.write_mistakes(folder, evidence, sample.files.set_index("digest").loc[cohort.table.digest])
        records = {"made": now(), "test": record(evidence), "excluded": sample.excluded}
        write_metrics(folder / paths.METRICS.name, model, records, version=subject.version)
    for reason, count in sample.excluded.items():
        print(f"Left out, {reason}: {count:,}")
    print(*(remark.text for remark in remarks), verdict.in_brief(story.headline, evidence, page), sep="\n")
