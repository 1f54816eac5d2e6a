"""One set's files joined to their labels and patients, with the reason for each that is left out."""

import numpy as np
import pandas as pd

from monai_siaug.labels.attach import attach
from monai_siaug.labels.label_table import LabelTable
from monai_siaug.labels.layouts import LAYOUTS
from monai_siaug.labels.names import LABEL, label_columns
from monai_siaug.params.labels import Labels
from monai_siaug.splits.patients import identify, without_zeros
from monai_siaug.xray.selection import view_skip_reason

NO_IMAGE = "label row without an image"
HEADER_IDS = ["accession_number", "study_instance_uid", "sop_instance_uid"]
COPY = "copy of another image"
HELD_OUT = "its patient is held out"
WEAK = "weak:"  # begins the name of a column of weak labels
MAX_PATIENTS_OF_A_PICTURE = 3
OLDEST = 90  # a greater age would point to a person
_TOLD = ["key", "keyed_by", "patient", "split", "date", "view", "sex", "age"]
_OF_A_STUDY = ["accession_number", "study_instance_uid", "folder"]
_PUBLISHED = {"a folder per class", *(layout.name for layout in LAYOUTS if layout.tables)}


def leave_out(images: pd.DataFrame, which: pd.Series, reason: str | pd.Series) -> None:
    """`excluded` is empty for an image in use. The first reason given stands."""
    images["excluded"] = images.excluded.mask(which & (images.excluded == ""), reason)


def join_labels(
    files: pd.DataFrame, tables: list[LabelTable], weak_tables: list[list[LabelTable]], settings: Labels
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each file, and the label rows that name none of them.

    `files` are from `ingest.outcomes`, with their `exposure`. Of the kinds of `weak_tables`, the first has
    the say. `read` marks the images that a radiologist labelled. `labelled` marks those that can be judged:
    the same ones, unless there are none.
    """
    files = files.reset_index(drop=True)
    told, orphans = attach(files, tables, settings)
    labels, mined = told[label_columns(told)], told[[]]
    details = told[_TOLD].assign(report_id="")
    read = labels.notna().any(axis=1)
    study_key = told.key.where(read & told.keyed_by.isin(_OF_A_STUDY), "")
    for kind in filter(None, weak_tables):
        more, _ = attach(files, kind, settings)
        study_key = study_key.mask(~read & (study_key == "") & more.keyed_by.isin(_OF_A_STUDY), more.key)
        mined = mined.combine_first(more[label_columns(more)])
        # Beside a radiologist's labels, a weak table has no say in who is held out.
        more = more.assign(report_id=more.patient, patient="", split="" if read.any() else more.split)
        details = details.mask(details.isna() | (details == ""), more[details.columns])
    if not read.any() and len(mined.columns):
        labels, mined = mined, mined[[]]
    mined = mined.rename(columns=lambda name: WEAK + name.removeprefix(LABEL))
    images = pd.concat([files, labels, mined], axis=1).assign(
        table_id=details.patient,
        report_id=details.report_id,
        marked=details.split,
        study_key=study_key,
        study_date=details.date.where(details.date != "", files.study_date),
        view=details.view.where(details.view != "", files.view),
        sex=details.sex.where(details.sex != "", files.sex),
        age=np.floor(details.age.fillna(files.age)).clip(upper=OLDEST).astype("float32"),
        read=read,
        weak=labels.notna().any(axis=1) & ~read,
        labelled=labels.notna().any(axis=1),
        excluded=files.reason.where(files.outcome.isin(["stored", "skipped"]), "unreadable"),
    )
    views = details.view.mask(files.path.str.contains(r"view\d+_lateral\."), "LATERAL")
    reasons = views.map({view: view_skip_reason(view) or "" for view in views.unique()})
    leave_out(images, reasons != "", reasons)
    if not is_published(tables):
        _drop_ambiguous(images, details.key.where(details.keyed_by == "file", ""))
    _drop_stock_pictures(images)
    return identify(images, all(table.has_patients for table in tables)), orphans


def is_published(tables: list[LabelTable]) -> bool:
    """Whether the layout is a public set's, whose `train` means all that is not for testing."""
    return any(table.layout in _PUBLISHED for table in tables)


def keep_one_copy(images: pd.DataFrame, preferred: pd.Series) -> None:
    """Of the copies of an exposure keep the most preferred. A label on which they disagree is unknown."""
    used = images[images.excluded == ""]
    copies = used[used.exposure.duplicated(keep=False)]
    labels = label_columns(images)
    findings = [*labels, *images.filter(regex=f"^{WEAK}")]
    grouped = copies[findings].groupby(copies.exposure)
    highest = grouped.transform("max")
    images.loc[copies.index, findings] = highest.where(highest == grouped.transform("min"))
    order = pd.DataFrame({"labelled": copies.labelled, "preferred": preferred[copies.index]})
    spare = copies.exposure[order.sort_values(list(order), ascending=False).index].duplicated()
    leave_out(images, spare.reindex(images.index, fill_value=False), COPY)
    leave_out(images, images.labelled & images[labels].isna().all(axis=1), "copies have opposite labels")


def exclusions(images: pd.DataFrame, orphans: pd.DataFrame) -> dict[str, int]:
    counts = images.excluded[images.excluded != ""].value_counts().to_dict() | {NO_IMAGE: len(orphans)}
    return {reason: int(count) for reason, count in sorted(counts.items()) if count}


def _drop_ambiguous(images: pd.DataFrame, keys: pd.Series) -> None:
    named = images[["path", "exposure"]].assign(key=keys)[(keys != "") & (images.excluded == "")]
    named = named[named.key.duplicated(keep=False)]
    folders = named.path.str.replace(r"[^/]*$", "", regex=True)
    several = named.assign(folder=folders).groupby("key")[["exposure", "folder"]].nunique().gt(1).all(axis=1)
    ambiguous = keys.isin(several.index[several])
    leave_out(images, ambiguous, "its label row fits different images in several folders")


def _drop_stock_pictures(images: pd.DataFrame) -> None:
    """A title card or test pattern filed under many patients would chain them all into one."""
    owners = without_zeros(images.table_id.where(images.table_id != "", images.patient_id))
    counts = owners.groupby(images.exposure).nunique()
    stock = images.exposure.isin(counts.index[counts > MAX_PATIENTS_OF_A_PICTURE]) & (images.exposure != "")
    leave_out(images, stock, "the same picture is filed under many patients")
    images.loc[stock, "exposure"] = ""
