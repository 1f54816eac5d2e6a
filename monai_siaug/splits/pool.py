"""Whose images may be pretrained on. When in doubt, an image stays out."""

import pandas as pd

from monai_siaug.ingest.store import Store
from monai_siaug.screening.check import screen
from monai_siaug.splits.joining import COPY, HELD_OUT, leave_out
from monai_siaug.splits.partition import withdraw
from monai_siaug.splits.parts_record import PartsRecord
from monai_siaug.splits.patients import IDS, without_zeros


def choose_pool(
    training: pd.DataFrame, external: list[pd.DataFrame], record: PartsRecord, secret_id: str
) -> None:
    """Add `pool` to the training set, and keep it and the external sets apart."""
    pooled_before = record.pooled(training)
    for site in external:
        seen = shares_patient(site, training[(training.split != "") | pooled_before])
        withdraw(site, seen, "its patient is in the training set")
        shared = ~training.labelled & ~pooled_before & shares_patient(training, site)
        leave_out(training, shared, "also in an external set")
        site["pool"] = False
    trains = (training.part == "train") & (training.exposure != "")
    pooled = trains & (training.excluded == "") & ~training.exposure.isin(training.exposure[pooled_before])
    if training.identified[training.labelled].mean() > 0.5:
        pooled &= training.identified
    record.record(training.assign(pooled=pooled), secret_id)
    in_pool = trains & record.pooled(training)
    first = training.excluded[in_pool].sort_values(kind="stable").index  # of identical files, the one in use
    training["pool"] = training.index.isin(training.digest[first].drop_duplicates().index)


def extend_pool(extra: list[pd.DataFrame], training: pd.DataFrame, external: list[pd.DataFrame]) -> None:
    """Add `pool` to the sets that are for pretraining only."""
    barred = pd.concat([*external, *(images[_held_out(images)] for images in [training, *extra])])
    taken = training.exposure[training.pool]
    for images in extra:
        out = shares_patient(images, barred, by_id=True) | _held_out(images)
        leave_out(images, out, HELD_OUT)
        leave_out(images, images.exposure.isin(taken), COPY)
        leave_out(
            images, images.exposure.isin(training.exposure), "the training set keeps it out of the pool"
        )
        images["pool"] = images.excluded == ""
        taken = pd.concat([taken, images.exposure[images.pool]])


def screen_pictures(sets: list[pd.DataFrame], store: Store) -> pd.DataFrame:
    """Keep what the picture check refuses out of training and the pool, and return those images.

    It learns from the pool, so labels change nothing. Held-out pictures stay: the model must face them.
    """

    def digests(chosen: list[pd.Series]) -> pd.Series:
        return pd.concat(chosen).drop_duplicates().sort_values()

    trained_on = [images.pool | ((images.part == "train") & (images.excluded == "")) for images in sets]
    pool = digests([images.digest[images.pool] for images in sets])
    judged = digests([images.digest[rows] for images, rows in zip(sets, trained_on, strict=True)])
    faults = pd.Series(screen(store.pictures, store.slots(pool), store.slots(judged)), judged, dtype=str)
    refused = []
    for images, rows in zip(sets, trained_on, strict=True):
        fault = faults.reindex(images.digest, fill_value="").set_axis(images.index).where(rows, "")
        withdraw(images, fault != "", fault)
        images["pool"] &= fault == ""
        refused.append(images[["path", "digest"]].assign(fault=fault)[fault != ""])
    return pd.concat(refused)


def shares_patient(images: pd.DataFrame, others: pd.DataFrame, *, by_id: bool = False) -> pd.Series:
    """Whether an image's patient has an exposure or study, or with `by_id` any id, among `others`."""
    shared = pd.Series(False, images.index)
    for column in ("exposure", "study_instance_uid"):
        shared |= images[column].isin(others[column].unique()) & (images[column] != "")
    if by_id:
        ids = without_zeros(pd.concat([others[column] for column in IDS])).unique()
        for column in IDS:
            shared |= without_zeros(images[column]).isin(ids) & (images[column] != "")
    return images.group.isin(images.group[shared].unique())


def _held_out(images: pd.DataFrame) -> pd.Series:
    return images.part.isin(["validation", "test"])
