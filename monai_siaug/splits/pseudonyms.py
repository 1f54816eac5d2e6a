"""The keyed names under which the split files know patients, studies and pictures."""

import pandas as pd

from monai_siaug.splits.patients import IDS, without_zeros
from monai_siaug.splits.secret import Secret


def add_pseudonyms(images: pd.DataFrame, secret: Secret) -> pd.DataFrame:
    spellings = pd.concat([ids for kind in IDS for ids in (images[kind], without_zeros(images[kind]))])
    ids = pd.DataFrame({"group": images.group[spellings.index], "id": spellings}).query("id != ''")
    ids = ids.drop_duplicates()
    return images.assign(
        patient=secret.of_ids(images.name),
        ids=listed(secret.of_ids(ids.id), ids.group).reindex(images.group, fill_value="").to_numpy(),
        picture=secret.pseudonyms(images.digest),
        study=secret.pseudonyms(_studies(images)),
        by_study=images.study_key != "",
        secret_id=secret.id,
    )


def listed(names: pd.Series, owners: pd.Series) -> pd.Series:
    """Each owner's names as one text."""
    lists: dict[object, set[str]] = {}
    for owner, name in zip(owners.tolist(), names.tolist(), strict=True):
        lists.setdefault(owner, set()).add(name)
    return pd.Series({owner: " ".join(sorted(own)) for owner, own in lists.items()}, dtype=str)


def _studies(images: pd.DataFrame) -> pd.Series:
    """A study's UID, or else its first picture: an accession number may be another hospital's too."""
    key = images.study_key.where(images.study_key != "", images.accession_number)
    stored = images.digest[images.digest != ""].sort_values()
    first = stored.groupby([images.group, key.where(key != "", images.digest)]).transform("first")
    return images.study_instance_uid.where(images.study_instance_uid != "", first).fillna("")
