"""One set's files joined to their labels and patients, with the reason for each that is left out."""

import pandas as pd

from monai_siaug.labels.attach import attach
from monai_siaug.labels.label_table import LabelTable
from monai_siaug.labels.layouts import PLAIN
from monai_siaug.labels.names import label_columns
from monai_siaug.params.labels import Labels
from monai_siaug.splits.patients import identify
from monai_siaug.xray.selection import view_skip_reason

NO_IMAGE = "label row without an image"
MAX_PATIENTS_OF_A_PICTURE = 3


def leave_out(images: pd.DataFrame, which: pd.Series, reason: str | pd.Series) -> None:
    """`excluded` is empty for an image in use. The first reason given stands."""
    images["excluded"] = images.excluded.mask(which & (images.excluded == ""), reason)


def join_labels(
    files: pd.DataFrame, tables: list[LabelTable], settings: Labels
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each file (from `ingest.outcomes`), and the label rows that name none of them."""
    files, table = files.reset_index(drop=True), tables[0]
    told, orphans = attach(files, tables, settings)
    text = told[["key", "patient", "split", "view", "sex"]].fillna("")
    labels = told[label_columns(table.rows)]
    images = pd.concat([files, text[["key", "patient", "split"]], labels], axis=1).assign(
        view=text.view.where(text.view != "", files.view),
        sex=text.sex.where(text.sex != "", files.sex),
        age=told.age.fillna(files.age).astype("float32"),
        labelled=labels.notna().any(axis=1),
        excluded=files.reason.where(files.outcome.isin(["stored", "skipped"]), "unreadable"),
    )
    views = text.view.mask(files.path.str.contains(r"view\d+_lateral\."), "LATERAL")
    reasons = views.map({view: view_skip_reason(view) or "" for view in views.unique()})
    leave_out(images, reasons != "", reasons)
    if table.layout == PLAIN.name and table.keyed_by == "file":
        _drop_ambiguous(images)
    _drop_stock_pictures(images)
    images = identify(images, table.has_patients)
    return images, orphans


def keep_one_copy(images: pd.DataFrame, preferred: pd.Series) -> None:
    """Of identical pictures keep the most preferred. A label on which the copies disagree is unknown."""
    used = images[images.excluded == ""]
    copies = used[used.digest.duplicated(keep=False)]
    labels = label_columns(images)
    grouped = copies[labels].groupby(copies.digest)
    highest = grouped.transform("max")
    images.loc[copies.index, labels] = highest.where(highest == grouped.transform("min"))
    order = pd.DataFrame({"labelled": copies.labelled, "preferred": preferred[copies.index]})
    spare = copies.digest[order.sort_values(list(order), ascending=False).index].duplicated()
    leave_out(images, spare.reindex(images.index, fill_value=False), "copy of another image")
    leave_out(images, images.labelled & images[labels].isna().all(axis=1), "copies have opposite labels")


def exclusions(images: pd.DataFrame, orphans: pd.DataFrame) -> dict[str, int]:
    counts = images.excluded[images.excluded != ""].value_counts().to_dict() | {NO_IMAGE: len(orphans)}
    return {reason: int(count) for reason, count in sorted(counts.items()) if count}


def _drop_ambiguous(images: pd.DataFrame) -> None:
    named = images[(images.key != "") & (images.excluded == "")]
    named = named[named.key.duplicated(keep=False)]
    folders = named.path.str.replace(r"[^/]*$", "", regex=True)
    several = named.assign(folder=folders).groupby("key")[["digest", "folder"]].nunique().gt(1).all(axis=1)
    ambiguous = images.key.isin(several.index[several])
    leave_out(images, ambiguous, "its label row fits different images in several folders")


def _drop_stock_pictures(images: pd.DataFrame) -> None:
    """A title card or test pattern filed under many patients would chain them all into one."""
    owners = images.patient.where(images.patient != "", images.patient_id)
    counts = owners.groupby(images.digest).nunique()
    stock = images.digest.isin(counts.index[counts > MAX_PATIENTS_OF_A_PICTURE]) & (images.digest != "")
    leave_out(images, stock, "the same picture is filed under many patients")
    images.loc[stock, "digest"] = ""
