"""How each public data set and annotation tool differs from a plain label table."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from monai_siaug.labels import cells
from monai_siaug.labels.annotations import DRAWN
from monai_siaug.labels.column_names import KEY_NAMES
from monai_siaug.labels.sheet import plain, read_sheet, read_text
from monai_siaug.params.labels import Blank, Role


@dataclass(frozen=True)
class TableLayout:
    """Column names are in their `plain` form, several to a string."""

    name: str
    signature: str  # the columns that give it away
    tables: str = ""  # what a public set's main table is called, to find it in a download
    held_out_tables: str = ""  # read too when they lie beside a table of training images
    roles: dict[str, Role] = field(default_factory=dict)  # of the columns whose names do not show it
    rename: dict[str, str] = field(default_factory=dict)
    blank: Blank | None = None
    from_a_menu: bool = False  # the readers picked the findings' names, and did not type them
    has_patients: bool = True
    # Takes the sheet, and its columns of ids and details.
    prepare: Callable[[pd.DataFrame, list[str]], pd.DataFrame] = lambda sheet, ids: sheet
    # Takes the rows as read, the sheet that they came from and its folder.
    complete: Callable[[pd.DataFrame, pd.DataFrame, Path], pd.DataFrame] = lambda rows, sheet, folder: rows


def _ignoring(names: str, **roles: Role) -> dict[str, Role]:
    return {**dict.fromkeys(names.split(), "ignore"), **roles}


def _label_studio(sheet: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """It names an image by its address, and puts eight hex digits before the name of an uploaded one."""
    address = re.compile(r"^/data/upload/(\d+/)?([0-9a-f]{8}-)?|^/data/local-files/\?d=|\?(?!d=).*$")
    files = [name for name in ids if sheet[name].str.match(r"/data/|\w+://").any()]
    return sheet.assign(
        **{name: sheet[name].map(lambda url: unquote(address.sub("", url))) for name in files}
    )


def _mdai(sheet: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """Once some labels are a study's, all are: a box on its image must add to them, not contradict them."""
    images = [name for name in ids if plain(name) == "sopinstanceuid" and (sheet[name] == "").any()]
    return sheet.assign(**dict.fromkeys(images, ""))


def _redcap(sheet: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """A repeating form has rows of its own, which name only the record. The first column is its id."""
    given = sheet[ids].mask(sheet[ids] == "").groupby(sheet.iloc[:, 0])
    inherited = given.transform("first").where(given.transform("nunique") == 1).fillna("")
    return sheet.assign(**{name: sheet[name].mask(sheet[name] == "", inherited[name]) for name in ids})


def _official_lists(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    lists = {"train": folder / "train_val_list.txt", "test": folder / "test_list.txt"}
    parts = {
        Path(name.strip()).stem.casefold(): part
        for part, file in lists.items()
        if file.is_file()
        for name in read_text(file).splitlines()
    }
    if not parts:
        return rows
    listed = rows.key.map(lambda name: parts.get(Path(name).stem.casefold(), ""))
    return rows.assign(split=rows.split.where(rows.split != "", listed))


def _nih(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    return _official_lists(rows.assign(patient=rows.patient.str.lstrip("0")), sheet, folder)


def _chexpert(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    path = rows.key.str.replace("\\", "/")
    found = path.str.extract(r"(?:(train|valid|val|test)/)?((patient\d+)/study\d+/[^/]+)$")
    # The radiologists' valid.csv is the customary test set, until the real one lies beside it.
    valid = "validation" if (folder / "test_labels.csv").exists() else "test"
    view = rows.view.where(rows.view.isin(["AP", "PA"]) | found[1].isna(), "")
    return rows.assign(
        key=found[1].fillna(rows.key),  # the folders above differ between downloads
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
        return rows.assign(key="s" + rows.key, keyed_by="folder")
    images = (
        tables[0].combine_first(tables[-1]).reindex(columns=["studyid", "subjectid", "split", "viewposition"])
    )
    images = images.fillna("").astype(str)
    labels = rows.drop(columns=["patient", "split", "view"]).rename(columns={"key": "study"})
    listed = {
        "key": images.index,
        "study": images.studyid,
        "patient": images.subjectid,
        "split": images.split.map(cells.part).fillna(""),
        "view": images.viewposition,
    }
    return pd.DataFrame(listed).merge(labels, on="study", how="left").drop(columns="study")


def _vindr(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Only the training images have a row for each reader."""
    return rows.assign(split="train" if "radid" in map(plain, sheet.columns) else "test")


def _rsna(rows: pd.DataFrame, sheet: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Target 0 does not mean normal; the class table says which images are."""
    file = folder / "stage_2_detailed_class_info.csv"
    classes = read_sheet(file, {"patientid", "class"}.issubset) if file.is_file() else None
    if classes is None:
        return rows
    kind = classes.rename(columns=plain).drop_duplicates("patientid").set_index("patientid")["class"]
    return rows.assign(**{"label:No Finding": rows.key.map((kind == "Normal").astype("float32"))})


_REPORT_LABELS = "enlargedcardiomediastinum lunglesion pleuralother supportdevices"
_RIB_FRACTURE = {"ribfracture": "Fracture"}

PLAIN = TableLayout("plain", signature="", complete=_official_lists)
NIH = TableLayout(
    "NIH ChestX-ray14",
    signature="imageindex findinglabels followup",
    tables="Data_Entry_2017_v2020.csv Data_Entry_2017.csv sample_labels.csv",
    roles=_ignoring("followup originalimagewidth originalimagepixelspacingx"),
    complete=_nih,
)
RSNA = TableLayout(
    "RSNA Pneumonia",
    signature="patientid x y width height target",
    tables="stage_2_train_labels.csv",
    roles={"patientid": "file", "target": "label"},
    rename={"target": "Pneumonia"},
    has_patients=False,
    complete=_rsna,
)
# The last column of the sheet that `siaug suggest` writes. It survives being saved in another format.
SHEET_COMMENT = "comment (an empty label means not read)"
SUGGESTED = TableLayout(
    "siaug suggest", signature=plain(SHEET_COMMENT), roles=_ignoring(plain(SHEET_COMMENT)), blank="unknown"
)
LAYOUTS = [
    SUGGESTED,
    NIH,
    RSNA,
    TableLayout(
        "CheXpert",
        signature=f"path {_REPORT_LABELS}",
        tables="train.csv valid.csv test_labels.csv",
        held_out_tables="valid.csv test_labels.csv",
        blank="negative",
        complete=_chexpert,
    ),
    TableLayout(
        "MIMIC-CXR",
        signature=f"studyid {_REPORT_LABELS}",
        tables="mimic-cxr-2.0.0-chexpert.csv.gz mimic-cxr-2.0.0-chexpert.csv",
        roles={"studyid": "file"},
        blank="negative",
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
        from_a_menu=True,
        rename=_RIB_FRACTURE,
        has_patients=False,
        complete=_vindr,
    ),
    TableLayout("CheXpert labeller", signature=_REPORT_LABELS, blank="negative"),
    TableLayout(
        "Label Studio",
        signature="annotator annotationid",
        roles=_ignoring("leadtime agreement"),
        from_a_menu=True,
        prepare=_label_studio,
    ),
    TableLayout(
        "MD.ai",
        signature="labelid labelname createdbyid",
        roles=_ignoring("isimported isinterpolated groupname", labelname="findings"),
        from_a_menu=True,
        prepare=_mdai,
    ),
    TableLayout("CVAT or COCO", signature=plain(DRAWN), roles={plain(DRAWN): "findings"}, from_a_menu=True),
    *(
        TableLayout("REDCap", signature=name, roles=_ignoring(name), prepare=_redcap)
        for name in ("redcaprepeatinstrument", "repeatinstrument", "redcapeventname", "eventname")
    ),
    PLAIN,
]


def recognise(names: set[str]) -> TableLayout | None:
    """A layout with a key column of its own yields to a table that names its images in the usual way."""
    usual_key = not names.isdisjoint(KEY_NAMES)
    for layout in LAYOUTS:
        own_key = "file" in layout.roles.values()
        if names.issuperset(layout.signature.split()) and (usual_key != own_key or layout.from_a_menu):
            return layout
    return None
