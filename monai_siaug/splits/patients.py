"""Which images are of one patient. Any shared id, study or picture joins two images."""

import hashlib

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

IDS = ["table_id", "header_id", "name_id"]
_IDS_IN_NAMES = [
    r"(?:^|/)(000\d{5})_\d{3}\.\w+$",  # NIH
    r"(?:^|/)(patient\d{5})/study\d+/",  # CheXpert
    r"(?:^|/)p(\d{8})/s\d{8}/",  # MIMIC-CXR
    # Kermany, whose patients are numbered afresh for each kind of pneumonia.
    r"(?:^|/)(person\d+_(?:bacteria|virus))_\d+",
    r"(?:^|/)((?:normal2-)?im-\d{4})-\d{4}[-\d]*\.jpeg$",
    r"(?:^|/)((?:normal|bacteria|virus)-\d+)-\d{4}\.jpeg$",
]
_PLACEHOLDER = (
    r"[\W_0x]*|[\W_]*(anon[a-z]*|unknown|unk|none|null|nan|n/?a|no.?id|patient(.?id)?|id|removed|redacted"
    r"|de.?identified|dummy|test|default|missing)[\W_]*"
)
# The most that one patient has in the public sets is under 200.
MAX_IMAGES_OF_A_PATIENT = 500
MIN_PATIENT_FOLDERS = 20


def identify(images: pd.DataFrame, trust_headers: bool) -> pd.DataFrame:
    """Add IDS, `group` (one per patient), `identified`, `draw_id` and the pseudonym `patient`."""
    path = images.path.str.lower()
    in_name = pd.Series("", images.index, dtype=str)
    for pattern in _IDS_IN_NAMES:
        if (matches := path.str.count(pattern) > 0).any():
            in_name[matches] = path[matches].str.extract(pattern)[0].str.lstrip("0")
    images = images.assign(
        table_id=_real(images.patient),
        header_id=_real(images.patient_id) if trust_headers else "",
        name_id=_real(in_name),
        study_instance_uid=_real(images.study_instance_uid),
    )
    has_id = (images[IDS] != "").any(axis=1)
    # Strongest first. A header's and a table's ids may be numbered apart, so each joins only its own kind.
    links = [
        *(images[name] for name in IDS),
        _patient_folders(path.where(~has_id & (images.digest != ""), "")),
        _real(images.accession_number).where(~has_id, ""),
        images.study_instance_uid,
        path.str.replace(r"\.[a-z]\w*$", "", regex=True),
        images.digest,
    ]
    group = _components(links)
    draw_id = links[-1]
    for link in reversed(links[:-1]):
        draw_id = link.where(link != "", draw_id)
    ordered = pd.DataFrame({"later": ~images.labelled, "id": draw_id, "group": group}).sort_values(
        ["later", "id"]
    )
    first = ordered.drop_duplicates("group").sort_values("group")
    # Two groups share a first id only if it is of different kinds in each.
    names = first.id + first.groupby("id").cumcount().astype(str).radd("\0")
    pseudonyms = np.array([hashlib.sha256(name.encode()).hexdigest()[:16] for name in names.tolist()])
    identified = np.isin(group, group[has_id])
    return images.assign(group=group, identified=identified, draw_id=draw_id, patient=pseudonyms[group])


def _real(ids: pd.Series) -> pd.Series:
    """Blank the placeholders: the usual words, and any id with more images than one patient could have."""
    ids = ids.str.strip().str.lower()
    counts = ids.value_counts()
    crowded = counts.index[counts > min(MAX_IMAGES_OF_A_PATIENT, max(20, len(ids) / 2))]
    return ids.mask(ids.str.fullmatch(_PLACEHOLDER) | ids.isin(crowded), "")


def _patient_folders(paths: pd.Series) -> pd.Series:
    """Many small folders may well be one per patient, and keeping each together does no harm."""
    for depth in range(1, paths.str.count("/").max() + 1):
        folders = paths.str.extract(f"^((?:[^/]*/){{{depth}}})")[0].fillna("")
        sizes = folders[folders != ""].value_counts()
        if len(sizes) >= MIN_PATIENT_FOLDERS and sizes.median() <= 20:
            return _real(folders)
    return pd.Series("", paths.index, dtype=str)


def _components(links: list[pd.Series]) -> np.ndarray:
    count = len(links[0])
    edges = []
    for link in links:
        rows = np.flatnonzero(link != "")
        codes, _ = pd.factorize(link.iloc[rows])
        _, firsts = np.unique(codes, return_index=True)
        edges.append(np.stack([rows, rows[firsts[codes]]]))
    ends = np.concatenate(edges, axis=1)
    return connected_components(coo_array((np.ones(ends.shape[1]), ends), (count, count)), directed=False)[1]
