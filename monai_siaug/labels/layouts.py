"""How each public data set differs from a plain label table. To add one, add it to LAYOUTS."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from monai_siaug.labels import columns
from monai_siaug.labels.sheet import plain, read_sheet, read_text


@dataclass(frozen=True)
class TableLayout:
    """Column names are in their `plain` form, several to a string."""

    name: str
    signature: str  # the columns that give it away
    tables: str = ""  # what its main table is called, to find it in a download
    held_out_tables: str = ""  # read too when they lie beside a table of training images
    key: str = ""  # the column that names the image, if not one of the usual
    findings: str = ""  # a column that lists the positive labels
    vocabulary: str = ""  # what that column may hold
    ignore: str = ""
    rename: dict[str, str] = field(default_factory=dict)
    blank_is_negative: bool = False
    has_patients: bool = True
    # Takes the rows as read, the sheet that they came from and its folder.
    complete: Callable[[pd.DataFrame, pd.DataFrame, Path], pd.DataFrame] = lambda rows, sheet, folder: rows


def _official_lists(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    lists = {"train": folder / "train_val_list.txt", "test": folder / "test_list.txt"}
    parts = {
        Path(name.strip()).stem.casefold(): part
        for part, file in lists.items()
        if file.is_file()
        for name in read_text(file).splitlines()
    }
    if not parts or "file" not in rows:
        return rows
    listed = rows.file.map(lambda name: parts.get(Path(name).stem.casefold(), ""))
    return rows.assign(split=rows.split.where(rows.split != "", listed))


def _nih(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    return _official_lists(rows.assign(patient=rows.patient.str.lstrip("0")), sheet, folder)


def _chexpert(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    path = rows.file.str.replace("\\", "/")
    found = path.str.extract(r"(?:(train|valid|val|test)/)?((patient\d+)/study\d+/[^/]+)$")
    # The radiologists' valid.csv is the customary test set, until the real one lies beside it.
    valid = "validation" if (folder / "test_labels.csv").exists() else "test"
    view = rows.view.where(rows.view.isin(["AP", "PA"]) | found[1].isna(), "")
    return rows.assign(
        file=found[1].fillna(rows.file),  # the folders above differ between downloads
        patient=found[2].fillna(rows.patient),
        split=found[0]
        .map({"train": "train", "valid": valid, "val": valid, "test": "test"})
        .fillna(rows.split),
        view=view.mask(path.str.contains("_lateral.", regex=False), "LATERAL"),
    )


def _mimic(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Labels belong to studies. Other tables list the images of each, with their view and split."""
    tables = []
    for name in ("mimic-cxr-*-split.csv*", "mimic-cxr-*-metadata.csv*"):
        for file in sorted(folder.glob(name))[:1]:
            if (table := read_sheet(file, {"dicomid", "studyid", "subjectid"}.issubset)) is not None:
                tables.append(table.rename(columns=plain).drop_duplicates("dicomid").set_index("dicomid"))
    if not tables:
        return rows.assign(folder="s" + rows.pop("file"))
    images = (
        tables[0].combine_first(tables[-1]).reindex(columns=["studyid", "subjectid", "split", "viewposition"])
    )
    images = images.fillna("").astype(str)
    labels = rows.drop(columns=["patient", "split", "view"]).rename(columns={"file": "study"})
    listed = {
        "file": images.index,
        "study": images.studyid,
        "patient": images.subjectid,
        "split": images.split.map(columns.part).fillna(""),
        "view": images.viewposition,
    }
    return pd.DataFrame(listed).merge(labels, on="study", how="left").drop(columns="study")


def _vindr(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """A label needs a majority of the image's readers; a reader may have one row per box."""
    labels = list(rows.select_dtypes("floating").columns.drop("age"))
    readers = sheet.get("radid")
    votes = rows[labels].groupby([rows.file, rows.row if readers is None else readers]).max()
    shares = votes.groupby(level=0).mean()
    majority = (shares > 0.5).astype("float32").where(shares.notna())
    rows = rows.drop(columns=labels).drop_duplicates("file").join(majority, on="file")
    return rows.assign(split="test" if readers is None else "train")


def _rsna(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Target 0 does not mean normal; the class table says which images are."""
    file = folder / "stage_2_detailed_class_info.csv"
    classes = read_sheet(file, {"patientid", "class"}.issubset) if file.is_file() else None
    if classes is None:
        return rows
    kind = classes.rename(columns=plain).drop_duplicates("patientid").set_index("patientid")["class"]
    return rows.assign(**{"label:No Finding": rows.file.map((kind == "Normal").astype("float32"))})


_REPORT_LABELS = "enlargedcardiomediastinum lunglesion pleuralother supportdevices"
_RIB_FRACTURE = {"ribfracture": "Fracture"}

PLAIN = TableLayout("plain", signature="", complete=_official_lists)
NIH = TableLayout(
    "NIH ChestX-ray14",
    signature="imageindex findinglabels followup",
    tables="Data_Entry_2017_v2020.csv Data_Entry_2017.csv sample_labels.csv",
    findings="findinglabels",
    vocabulary="atelectasis cardiomegaly consolidation edema effusion emphysema fibrosis hernia infiltration "
    "mass nodule nofinding pleuralthickening pneumonia pneumothorax",
    complete=_nih,
)
RSNA = TableLayout(
    "RSNA Pneumonia",
    signature="patientid x y width height target",
    tables="stage_2_train_labels.csv",
    key="patientid",
    ignore="x y width height",
    rename={"target": "Pneumonia"},
    has_patients=False,
    complete=_rsna,
)
LAYOUTS = [
    NIH,
    RSNA,
    TableLayout(
        "CheXpert",
        signature=f"path {_REPORT_LABELS}",
        tables="train.csv valid.csv test_labels.csv",
        held_out_tables="valid.csv test_labels.csv",
        ignore="frontallateral",
        blank_is_negative=True,
        complete=_chexpert,
    ),
    TableLayout(
        "MIMIC-CXR",
        signature=f"studyid {_REPORT_LABELS}",
        tables="mimic-cxr-2.0.0-chexpert.csv.gz mimic-cxr-2.0.0-chexpert.csv",
        key="studyid",
        blank_is_negative=True,
        complete=_mimic,
    ),
    TableLayout(
        "VinDr-CXR",
        signature="imageid aorticenlargement nodulemass nofinding",
        tables="image_labels_train.csv image_labels_test.csv",
        held_out_tables="image_labels_test.csv",
        rename=_RIB_FRACTURE,
        has_patients=False,
        complete=_vindr,
    ),
    TableLayout(
        "VinDr-CXR boxes",
        signature="imageid classname xmin",
        tables="train.csv",
        findings="classname",
        rename=_RIB_FRACTURE,
        has_patients=False,
        complete=_vindr,
    ),
    TableLayout("CheXpert labeller", signature=_REPORT_LABELS, blank_is_negative=True),
    PLAIN,
]


def recognise(names: set[str]) -> TableLayout | None:
    """A layout with a `key` of its own yields to a table that names its images in the usual way."""
    usual_key = any(names.intersection(keys.split()) for keys in columns.KEYS.values())
    fits = (layout for layout in LAYOUTS if names.issuperset(layout.signature.split()))
    return next((layout for layout in fits if usual_key != bool(layout.key)), None)
