"""The same evidence for any exported model on newly labelled images."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.params.labels import Labels
from monai_siaug.report import verdict
from monai_siaug.report.evidence import gather
from monai_siaug.report.records import record, write_metrics, write_plot_tables
from monai_siaug.report.report_page import Story, write_report
from monai_siaug.report.scoring import positions, score
from monai_siaug.report.verdict import Remark
from monai_siaug.splits.cohort import Cohort
from monai_siaug.splits.joining import NO_IMAGE
from monai_siaug.splits.loose_files import cohort_from_files
from monai_siaug.splits.split_file import read_split
from monai_siaug.storage.locking import sole_writer

TITLE = "New data"
SAME_PICTURE = "its patient has a picture that training or validation used"
SAME_ID = "training or validation used its patient id"


def _used_here() -> pd.DataFrame | None:
    """The images that shaped this workspace's model. Validation did too: it set the thresholds."""
    files = [paths.SPLITS / f"{part}.parquet" for part in ("pool", "train", "validation")]
    return pd.concat([read_split(file)[0] for file in files]) if all(map(Path.is_file, files)) else None


def _without_known_patients(cohort: Cohort, other_site: bool) -> tuple[Cohort, dict[str, int], Remark]:
    used = _used_here()
    if used is None:
        unchecked = (
            "Overlap with the training patients was not checked. Run this in the model's workspace for that."
        )
        return cohort, {}, Remark("caution", unchecked)
    patients = cohort.table["patient"]
    by_picture = patients.isin(patients[cohort.table["digest"].isin(used["digest"])])
    by_id = patients.isin([] if other_site else used["patient"]) & ~by_picture
    known = (by_picture | by_id).to_numpy()
    if not known.any():
        compared = "picture" if other_site else "picture or patient id"
        return (
            cohort,
            {},
            Remark("good", f"No {compared} here was used for this workspace's training or validation."),
        )

    overlap = (
        f"{known.sum():,} images of {patients[known].nunique():,} patients overlap with this workspace's "
        f"training or validation ({by_picture.sum():,} by picture, {by_id.sum():,} by patient id alone)"
    )
    advice = " If these ids are another hospital's and match by chance, add --other-site." * bool(by_id.any())
    if known.all():
        raise SiaugError(f"Nothing new to evaluate: all {overlap}.{advice}")
    left_out = {SAME_PICTURE: int(by_picture.sum()), SAME_ID: int(by_id.sum())}
    return (
        cohort.take(np.flatnonzero(~known)),
        left_out,
        Remark("caution", f"{overlap}, and are left out.{advice}"),
    )


def _keep_pictures_out_of_git(folder: Path) -> None:
    rule = f"/*{paths.REPORT.name}*".encode()  # the page, and its lock
    with (folder / ".gitignore").open("ab+") as ignore:
        ignore.seek(0)
        if rule not in ignore.read().splitlines():
            ignore.write(b"\n" + rule + b"\n")


def evaluate_new_data(
    model_path: Path,
    images: Path,
    labels: Path | None,
    folder: Path,
    label_settings: Labels,
    resamples: int,
    other_site: bool = False,
) -> None:
    """Write report.html, metrics.json and plots/ into `folder`."""
    model = OnnxModel(model_path)
    label_settings = label_settings.model_copy(update={"learn": model.info.labels})
    page = folder / paths.REPORT.name
    with TemporaryDirectory(prefix="siaug-evaluate-") as scratch:
        labelled, excluded = cohort_from_files(images, labels, model.info.size, label_settings, Path(scratch))
        if not positions(labelled.labels).keys() & positions(model.info.labels).keys():
            raise SiaugError(
                f"The model predicts {', '.join(model.info.labels)}, but these images are labelled "
                f"{', '.join(labelled.labels)}. Match them with --rename THEIRS=OURS."
            )
        cohort, known, overlap = _without_known_patients(labelled, other_site)
        evidence = gather(TITLE, score(model, cohort, TITLE), resamples)

        remarks = [overlap, *verdict.weak_spots(evidence), verdict.unfamiliar({"here": evidence})]
        if evidence.patients == evidence.images:
            alone = (
                "Each image counts as a patient. If patient ids are missing, the intervals may be too narrow."
            )
            remarks.append(Remark("plain", alone))
        excluded = {reason: count for reason, count in (excluded | known).items() if count}
        files = len(cohort) + sum(count for reason, count in excluded.items() if reason != NO_IMAGE)
        story = Story(
            title="Evaluation on new data",
            headline=verdict.headline(evidence, "these patients"),
            remarks=remarks,
            resamples=resamples,
            sources={TITLE: {"role": "evaluate", "files": files, "excluded": excluded}},
        )
        with sole_writer(page):
            _keep_pictures_out_of_git(folder)
            write_report(page, model, [evidence], story)
            write_plot_tables(folder, evidence)
            write_metrics(
                folder / paths.METRICS.name, model, {"test": record(evidence), "excluded": excluded}
            )
    for reason, count in excluded.items():
        print(f"Left out, {reason}: {count:,}")
    print(*(remark.text for remark in remarks), verdict.in_brief(story.headline, evidence, page), sep="\n")
