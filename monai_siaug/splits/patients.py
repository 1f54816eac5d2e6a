"""Which images are of one patient. Any shared id, study or exposure joins two images."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# Those that no label table can change come first, and name the patient.
IDS = ["header_id", "name_id", "table_id", "report_id"]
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
    """Add IDS, `group` (one per patient), `person` (the same before copies join them), `identified`, `name`
    (unique to a group) and `draw_id`."""
    path = images.path.str.lower()
    in_name = pd.Series("", images.index, dtype=str)
    for pattern in _IDS_IN_NAMES:
        if (matches := path.str.count(pattern) > 0).any():
            in_name[matches] = path[matches].str.extract(pattern)[0].str.lstrip("0")
    images = images.assign(
        header_id=_real(images.patient_id) if trust_headers else "",
        name_id=_real(in_name),
        table_id=_real(images.table_id),
        report_id=_real(images.report_id),
        study_instance_uid=_real(images.study_instance_uid),
    )
    has_id = (images[IDS] != "").any(axis=1)
    hints = {
        "folder": _patient_folders(path.where(~has_id & (images.digest != ""), "")),
        "accession": _real(images.accession_number).where(~has_id, ""),
        "study": images.study_instance_uid,
        "file": path.str.replace(r"\.[a-z]\w*$", "", regex=True),
    }
    links = [*_comparable(images[IDS]), *(_prefixed(kind, names) for kind, names in hints.items())]
    names = pd.concat([link[link != ""] for link in links])
    edges = _edges(names)
    copies = _edges(images.exposure[images.exposure != ""])
    group = components(np.concatenate([edges, copies], axis=1), len(images))

    # As it is written, zeros and all, since another spelling would draw another part.
    draw_id = images.digest
    for link in reversed(
        [images.table_id, images.header_id, images.name_id, images.report_id, *hints.values()]
    ):
        draw_id = link.where(link != "", draw_id)
    best = pd.concat([link[link != ""].sort_values() for link in links])
    return images.assign(
        group=group,
        person=components(edges, len(images)),
        identified=np.isin(group, group[has_id]),
        name=best.groupby(group[best.index]).first().reindex(group).to_numpy(),
        draw_id=draw_id,
    )


def without_zeros(ids: pd.Series) -> pd.Series:
    """Spreadsheets and exports drop leading zeros, so 000007 is 7."""
    return ids.str.lstrip("0")


def components(edges: np.ndarray, count: int) -> np.ndarray:
    return connected_components(coo_array((np.ones(edges.shape[1]), edges), (count, count)), directed=False)[
        1
    ]


def _comparable(ids: pd.DataFrame) -> list[pd.Series]:
    """An id is the same patient wherever it was read, unless images with two ids show separate numberings."""
    kinds: list[pd.Series] = []
    for kind in ids:
        own = without_zeros(ids[kind])
        apart = any((own != other)[(own != "") & (other != "")].mean() > 0.5 for other in kinds)
        kinds.append(_prefixed(kind, own) if apart else own)
    return kinds


def _prefixed(kind: str, names: pd.Series) -> pd.Series:
    return (kind + "\0" + names).where(names != "", "")


def _edges(names: pd.Series) -> np.ndarray:
    """From each row to the first row with the same name."""
    codes, _ = pd.factorize(names)
    rows = names.index.to_numpy()
    return np.stack([rows, rows[np.unique(codes, return_index=True)[1][codes]]])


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
