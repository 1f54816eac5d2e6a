"""Who is trained on, who is held out, and whose images may be pretrained on."""

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.labels.names import LABEL
from monai_siaug.labels.spelling import NO_FINDING
from monai_siaug.params.data import Split
from monai_siaug.splits.joining import keep_one_copy, leave_out
from monai_siaug.splits.patients import IDS
from monai_siaug.splits.sampling import draws

PARTS = ["train", "validation", "test"]
TRAIN, VALIDATION, TEST = range(3)
# An official validation list below both of these (Kermany's has 16 images) is topped up.
ENOUGH_TO_VALIDATE, ENOUGH_SHARE = 100, 0.02

BALANCED_FINDINGS = [
    "Cardiomegaly", "Lung Opacity", "Nodule/Mass", "Pleural Effusion", "Pleural Thickening", "Pneumonia",
    "Pulmonary Fibrosis", "Tuberculosis",
]  # fmt: skip
BALANCED_NORMALS = {"train": 3000, "test": 500}


def assign_parts(images: pd.DataFrame, settings: Split, *, draw: bool = True) -> None:
    """Add `held_out` for the images of validation and test patients, and `part` for those with labels.

    Official lists come first, and a hash of the patient's id carves the parts that they lack out of the
    rest. Where a patient's images disagree, the most held-out part wins.
    """
    official = images.split.map({part: rank for rank, part in enumerate(PARTS)}).fillna(-1).astype(int)
    usable = images.labelled & (images.excluded == "")
    listed = official[usable].value_counts()
    lot = draws(images.draw_id, f"split {settings.seed}")
    drawn = np.full(len(images), TRAIN)
    if draw and listed.get(VALIDATION, 0) < min(ENOUGH_TO_VALIDATE, max(1, ENOUGH_SHARE * usable.sum())):
        drawn[(settings.test <= lot) & (lot < settings.test + settings.validation)] = VALIDATION
    if draw and TEST not in listed:
        drawn[lot < settings.test] = TEST
    promised = official.groupby(images.group).transform("max")
    rank = pd.Series(np.where(usable & (promised <= TRAIN), drawn, promised.clip(lower=TRAIN)))
    rank = rank.groupby(images.group).transform("max")
    # Moving these would add to the official list, and results would no longer compare with others'.
    leave_out(images, (official >= TRAIN) & (official < promised), "its patient is in a held-out list")
    keep_one_copy(images, preferred=official)
    images["held_out"] = rank > TRAIN
    images["part"] = np.where(images.labelled & (images.excluded == ""), np.array(PARTS)[rank], "")


def balance(images: pd.DataFrame, name: str, seed: int) -> None:
    """The paper's VinDr-Balanced: images with one of eight findings, and a fixed number of normal ones."""
    findings = [LABEL + label for label in BALANCED_FINDINGS if LABEL + label in images]
    if not findings or LABEL + NO_FINDING not in images:
        raise SiaugError(f"data.sets.{name}.balanced needs the labels of VinDr-CXR, such as {NO_FINDING}.")
    keep = (images[findings] == 1).any(axis=1)
    normal = images[(images[LABEL + NO_FINDING] == 1) & ~keep & (images.part != "")]
    side = normal.part.replace("validation", "train")
    lots = pd.Series(draws(normal.draw_id, f"balance {seed}"), normal.index)
    keep[normal.index] = lots.groupby(side).rank(method="first") <= side.map(BALANCED_NORMALS)
    withdraw(images, ~keep & (images.part != ""), "left out for balance")


def withdraw(images: pd.DataFrame, which: pd.Series, reason: str) -> None:
    leave_out(images, which, reason)
    images["part"] = images.part.mask(which, "")


def shares_patient(images: pd.DataFrame, others: pd.DataFrame, *, by_id: bool = False) -> pd.Series:
    """Whether an image's patient has a picture or study, or with `by_id` any id, that is among `others`."""
    shared = pd.Series(False, images.index)
    for column in ("digest", "study_instance_uid"):
        shared |= images[column].isin(others[column].unique()) & (images[column] != "")
    if by_id:
        ids = pd.concat([others[column] for column in IDS]).str.lstrip("0").unique()
        for column in IDS:
            shared |= images[column].str.lstrip("0").isin(ids) & (images[column] != "")
    return images.group.isin(images.group[shared].unique())


def choose_pool(training: pd.DataFrame, extra: list[pd.DataFrame], external: list[pd.DataFrame]) -> None:
    """Add `pool` to the training set and the `extra` pretraining sets. When in doubt, an image stays out."""
    unlabelled = ~training.labelled
    if training.identified[training.labelled].any():
        leave_out(training, unlabelled & ~training.identified, "no patient id, so it may be held out")
    held_out = training[training.held_out]
    leave_out(
        training, unlabelled & shares_patient(training, held_out, by_id=True), "its patient is held out"
    )
    for site in external:
        leave_out(training, unlabelled & shares_patient(training, site), "also in an external set")
    training["pool"] = (training.excluded == "") & ~training.held_out
    if training.identified[training.labelled].mean() > 0.5:
        training["pool"] &= training.identified

    doubtful = training[~training.digest.isin(training.digest[training.pool])]
    barred = pd.concat([held_out, *external, *(images[images.held_out] for images in extra)])
    taken = training.digest[training.pool]
    for images in extra:
        out = shares_patient(images, barred, by_id=True) | images.held_out
        leave_out(images, out, "its patient is held out")
        leave_out(images, images.digest.isin(doubtful.digest), "the training set keeps it out of the pool")
        leave_out(images, images.digest.isin(taken), "copy of another image")
        images["pool"] = images.excluded == ""
        taken = pd.concat([taken, images.digest[images.pool]])
    for images in external:
        images["pool"] = False
