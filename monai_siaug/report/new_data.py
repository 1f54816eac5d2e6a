"""The same evidence for any exported model, on newly labelled images or beside another product."""

from pathlib import Path

from monai_siaug import paths
from monai_siaug.report import mistakes, verdict
from monai_siaug.report.evidence import gather
from monai_siaug.report.exposure import Subject
from monai_siaug.report.provenance import now, provenance
from monai_siaug.report.records import record, write_metrics, write_plot_tables
from monai_siaug.report.report_page import Story, write_report
from monai_siaug.report.samples import Sample
from monai_siaug.report.scoring import score
from monai_siaug.report.verdict import Remark
from monai_siaug.splits.joining import NO_IMAGE
from monai_siaug.storage.locking import sole_writer


def _keep_patients_out_of_git(folder: Path) -> None:
    with (folder / ".gitignore").open("ab+") as ignore:
        ignore.seek(0)
        present = ignore.read().splitlines()
        for name in (paths.REPORT.name, mistakes.FILE_NAME):
            if (rule := f"/*{name}*".encode()) not in present:  # the file, and its lock
                ignore.write(b"\n" + rule + b"\n")


def evaluate(subject: Subject, sample: Sample, folder: Path, resamples: int) -> None:
    """Write report.html, metrics.json, mistakes.csv and plots/ into `folder`."""
    model, cohort, page = subject.model, sample.cohort, folder / paths.REPORT.name
    evidence = gather(sample.title, score(model, cohort, sample.title), resamples, sample.rival)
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
        provenance=provenance(model, subject.version) | sample.sources,
    )
    with sole_writer(page):
        _keep_patients_out_of_git(folder)
        write_report(page, model, [evidence], story)
        write_plot_tables(folder, evidence)
        mistakes.write_mistakes(folder, evidence, sample.files.loc[cohort.table.digest])
        records = {"made": now(), "test": record(evidence), "excluded": sample.excluded}
        write_metrics(folder / paths.METRICS.name, model, records, version=subject.version)
    for reason, count in sample.excluded.items():
        print(f"Left out, {reason}: {count:,}")
    print(*(remark.text for remark in remarks), verdict.in_brief(story.headline, evidence, page), sep="\n")
