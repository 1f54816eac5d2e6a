"""Each layout as it is downloaded, with invented ids, from files to cohorts."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.scan import scan
from monai_siaug.labels.class_folders import class_folders
from monai_siaug.params.labels import Labels
from monai_siaug.splits import balance
from monai_siaug.splits.cohort import load_cohort
from tests.ingest.workspace import excluded, run_stages, settings, write_image, write_table
from tests.labels.conftest import said

pytestmark = pytest.mark.usefixtures("workspace")

REPORT_LABELS = (
    "Atelectasis,Cardiomegaly,Consolidation,Edema,Enlarged Cardiomediastinum,Fracture,Lung Lesion,"
    "Lung Opacity,No Finding,Pleural Effusion,Pleural Other,Pneumonia,Pneumothorax,Support Devices"
)
VINDR_LABELS = (
    "Aortic enlargement,Cardiomegaly,Clavicle fracture,Nodule/Mass,Pleural effusion,Rib fracture,Tuberculosis"
)
COUNT = 24


def cells(header, given, rest=""):
    return [given.get(name, rest) for name in header.split(",")]


def mimic(suffix="jpg", tables=("split", "metadata")):
    """Patient n has a frontal and a lateral. Edema cycles through 1, 0, -1, blank; the last has no labels."""
    root, images = "mimic/physionet.org/files/mimic-cxr-jpg/2.1.0", []
    for n in range(COUNT):
        for view in ("PA", "LL"):
            image = [f"{n:08x}-{view}", 59000000 + n, 19000000 + n]
            tags = {"ViewPosition": view, "PatientID": str(image[2])}
            write_image(f"{root}/files/p19/p{image[2]}/s{image[1]}/{image[0]}.{suffix}", **tags)
            images.append([*image, {0: "test", 1: "test", 2: "validate"}.get(n, "train"), view])
    Path(root, "files/index.html").write_text("<html>")
    labels = [
        [19000000 + n, 59000000 + n, *cells(REPORT_LABELS, {"Edema": ["1.0", "0.0", "-1.0", ""][n % 4]})]
        for n in range(COUNT - 1)
    ]
    write_table(f"{root}/mimic-cxr-2.0.0-chexpert.csv.gz", f"subject_id,study_id,{REPORT_LABELS}", labels)
    for name, column, position in (("split", "split", 3), ("metadata", "ViewPosition", 4)):
        if name in tables:
            rows = [[*image[:3], image[position]] for image in images]
            write_table(
                f"{root}/mimic-cxr-2.0.0-{name}.csv.gz", f"dicom_id,study_id,subject_id,{column}", rows
            )
    return root


def chexpert():
    """As Stanford AIMI ships it: the training batches have no train/ level."""
    first, labels = (
        "chexpert/CheXpert-v1.0 batch 1 (validate & csv)",
        ",".join(REPORT_LABELS.split(",")[::-1]),
    )
    for part, folder, patients in (
        ("train", "chexpert/batch 2", range(COUNT)),
        ("valid", f"{first}/valid", [90, 91]),
    ):
        rows = []
        for n in patients:
            for name, side, view in (("view1_frontal", "Frontal", "AP"), ("view2_lateral", "Lateral", "")):
                path = f"patient{n:05d}/study1/{name}.jpg"
                write_image(f"{folder}/{path}")
                found = cells(labels, {"Fracture": f"{n % 2}.0"})
                rows.append([f"CheXpert-v1.0/{part}/{path}", "Female", 40 + n % 50, side, view, *found])
        write_table(f"{first}/{part}.csv", f"Path,Sex,Age,Frontal/Lateral,AP/PA,{labels}", rows)


def vindr():
    """n % 4 of the three readers see a rib fracture in image n. Odd test images have tuberculosis."""
    train, test = [], []
    for n in range(COUNT):
        write_image(f"vindr/train/{n:032d}.dicom")
        for reader in range(3):
            seen = int(reader < n % 4)
            train.append(
                [f"{n:032d}", f"R{reader}", *cells(VINDR_LABELS, {"Rib fracture": seen}, 0), 0, 1 - seen]
            )
    for n in range(100, 106):
        write_image(f"vindr/test/{n:032d}.dicom")
        test.append([f"{n:032d}", *cells(VINDR_LABELS, {"Tuberculosis": n % 2}, 0), 0, 1 - n % 2])
    folder = "vindr/annotations"
    write_table(
        f"{folder}/image_labels_train.csv", f"image_id,rad_id,{VINDR_LABELS},Other diseases,No finding", train
    )
    write_table(f"{folder}/image_labels_test.csv", f"image_id,{VINDR_LABELS},Other disease,No finding", test)


def nih():
    """Kaggle's copy, with the 2017 header. The second image of each patient has no row."""
    rows = []
    for n in range(1, COUNT):
        for visit in range(2):
            write_image(f"nih/images_00{n % 2 + 1}/images/{n:08d}_00{visit}.png")
        findings = ["No Finding", "Effusion|Pleural_Thickening"][n % 2]
        rows.append(f"{n:08d}_000.png,{findings},000,{n:05d},058Y,M,PA,9,9,1,1")
    header = (
        "Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,Patient Gender,View Position,"
        "OriginalImage[Width,Height],OriginalImagePixelSpacing[x,y],"
    )
    Path("nih/Data_Entry_2017.csv").write_text("\n".join([header, *rows]))
    Path("nih/test_list.txt").write_text("00000001_000.png\r\n00000002_000.png\r\n")


def rsna():
    boxes, classes = [], []
    for n in range(COUNT):
        write_image(f"rsna/stage_2_train_images/id-{n}.dcm", PatientID=f"id-{n}")
        for box in range(2 if n % 3 == 0 else 1):
            boxes.append([f"id-{n}", *([box, 1, 5, 5, 1] if n % 3 == 0 else ["", "", "", "", 0])])
            classes.append([f"id-{n}", ["Lung Opacity", "Normal", "No Lung Opacity / Not Normal"][n % 3]])
    write_table("rsna/stage_2_train_labels.csv", "patientId,x,y,width,height,Target", boxes)
    write_table("rsna/stage_2_detailed_class_info.csv", "patientId,class", classes)


def train_on(folder, **more):
    return run_stages({"own": {"role": "train", "images": folder, **more}}, split={"validation": 0.3})


def label_by_path(manifest, label, site=None):
    """In the order of the numbers in the files' names."""
    cohort = load_cohort("all", site)
    values = pd.Series(cohort.targets[:, cohort.labels.index(label)], cohort.table.digest)
    found = manifest.digest[manifest.split != ""].map(values).dropna()
    return found.sort_index(key=lambda names: names.str.replace(r"\d+", lambda n: n[0].zfill(40), regex=True))


@pytest.mark.parametrize(("suffix", "tables"), [("jpg", ("split", "metadata")), ("dcm", ())])
def test_mimic(suffix, tables):
    mimic(suffix, tables)
    manifest = train_on("mimic")
    assert label_by_path(manifest, "Edema").tolist() == ([1, 0, 1, 0] * 6)[: COUNT - 1]
    assert excluded() == {"not a frontal view (LL)": COUNT, "not an image": 2 + len(tables)}
    assert manifest[manifest.index.str.contains("17-PA")][["split", "pool"]].to_numpy().tolist() == [["", 1]]
    if tables:
        assert [len(load_cohort(part)) for part in ("validation", "test")] == [1, 2]


def test_chexpert():
    chexpert()
    manifest = train_on("chexpert")
    assert label_by_path(manifest, "Fracture").tolist() == [0, 1] * 13
    assert label_by_path(manifest, "Edema").eq(0).all()
    test = load_cohort("test").table.sort_values("age")
    assert test[["sex", "age", "view"]].to_numpy().tolist() == [["F", 80, "AP"], ["F", 81, "AP"]]
    assert excluded()["not a frontal view (LATERAL)"] == COUNT + 2


def test_vindr_takes_the_majority_of_readers(capsys):
    vindr()
    manifest = train_on("vindr", labels="vindr/annotations/image_labels_train.csv")
    assert label_by_path(manifest, "Fracture").tolist() == [0] * 6 + [0, 0, 1, 1] * 6
    assert not np.isnan(load_cohort("all").targets).any()
    assert len(load_cohort("test")) == 6
    assert json.loads(paths.COHORT.read_text())["patient_ids"] == {"own": False}
    assert "30 images of 'own' have no patient id" in capsys.readouterr().err


def test_vindr_balanced(monkeypatch):
    vindr()
    monkeypatch.setattr(balance, "BALANCED_NORMALS", {"train": 9, "test": 1})
    manifest = train_on("vindr", balanced=True)
    assert label_by_path(manifest, "No Finding").sum() == 10
    assert label_by_path(manifest, "Tuberculosis").sum() == 3
    assert len(load_cohort("all")) == 13


def test_vindr_on_kaggle_counts_readers_not_boxes():
    rows = []
    for n in range(COUNT):
        write_image(f"kaggle/train/{n:032d}.dicom")
        for reader in range(3):
            boxes = ["Nodule/Mass"] * 3 if reader < n % 4 else ["No finding"]
            rows += [[f"{n:032d}", name, 8, f"R{reader}", box, 1, 2, 3] for box, name in enumerate(boxes)]
    write_table("kaggle/train.csv", "image_id,class_name,class_id,rad_id,x_min,y_min,x_max,y_max", rows)
    assert label_by_path(train_on("kaggle"), "Nodule/Mass").tolist() == [0, 0, 1, 1] * 6
    assert load_cohort("test").labels == ["No Finding", "Nodule/Mass"]


def test_nih():
    nih()
    manifest = train_on("nih")
    test = load_cohort("test")
    assert test.labels == ["No Finding", "Pleural Effusion", "Pleural Thickening"]
    assert sorted(test.targets.tolist()) == [[0, 1, 1], [1, 0, 0]]
    assert test.table.age.tolist() == [58, 58]
    first, second = (manifest[manifest.index.str.endswith(f"_00{visit}.png")] for visit in range(2))
    assert second.pool.tolist() == (first.split == "train").tolist()


def test_rsna():
    rsna()
    manifest = train_on("rsna")
    assert label_by_path(manifest, "Pneumonia").tolist() == [1, 0, 0] * 8
    assert label_by_path(manifest, "No Finding").tolist() == [0, 1, 0] * 8
    assert json.loads(paths.COHORT.read_text())["patient_ids"] == {"own": False}


def test_rsna_is_no_external_site_for_nih():
    nih()
    rsna()
    with pytest.raises(SiaugError, match="drawn from"):
        scan(settings({"a": {"role": "train", "images": "nih"}, "b": {"role": "external", "images": "rsna"}}))


def test_the_papers_three_sets_need_only_their_folders():
    mimic()
    chexpert()
    vindr()
    sets = {name: {"role": "external", "images": name} for name in ("chexpert", "vindr")}
    learn = ["fracture", "Edema", "No Finding"]
    run_stages(sets | {"mimic": {"role": "train", "images": "mimic"}}, labels={"learn": learn})
    assert load_cohort("train").labels == ["Fracture", "Edema", "No Finding"]
    assert {"Fracture", "Tuberculosis"} < set(load_cohort("test", "vindr").labels)
    assert "Edema" not in load_cohort("test", "vindr").labels
    assert [len(load_cohort(part, "chexpert")) for part in ("test", "all")] == [2, COUNT + 2]
    assert len(load_cohort("pool")) == COUNT - 3


def test_a_folder_per_class():
    for n in range(COUNT):
        part = "test" if n < 2 else "train"
        write_image(f"kids/chest_xray/{part}/NORMAL/IM-{n:04d}-0001.jpeg")
        for visit in range(2):
            write_image(f"kids/chest_xray/{part}/PNEUMONIA/person{n}_virus_{visit}.jpeg")
    shutil.copytree("kids/chest_xray", "kids/chest_xray/chest_xray")  # as Kaggle's archive has it
    manifest = train_on("kids")
    found = label_by_path(manifest, "No Finding")
    assert found.tolist() == ["NORMAL" in path for path in found.index]
    assert (len(found), load_cohort("all").table.patient.nunique(), len(load_cohort("test"))) == (72, 48, 6)


@pytest.mark.parametrize(
    "folders",
    [
        ["p001", "p002"],
        ["Smith", "Jones"],
        ["train", "test"],
        ["2023", "2024", "normal"],
        ["pneumonia/p1", "pneumonia/p2", ""],
    ],
)
def test_other_folders_are_not_classes(folders):
    assert class_folders(pd.Series([f"{name}/a.png".lstrip("/") for name in folders]), Labels()) is None


def test_own_classes_are_named_in_learn():
    table = class_folders(
        pd.Series(["tube/p1/a.png", "line/b.png", "unlabelled/c.png"]), Labels(learn=["Tube"])
    )
    np.testing.assert_array_equal(
        table.rows[["label:line", "label:Tube"]], [[0, 1], [1, 0], [np.nan, np.nan]]
    )


def test_nih_and_kermany_in_one_workspace(real_data):
    table = real_data / "nih-128/Data_Entry_2017_v2020.csv"
    Path("nih").mkdir()
    for image in sorted((real_data / "nih-128/images").iterdir())[:400]:
        Path("nih", image.name).symlink_to(image)
    sets = {
        "nih": {"role": "train", "images": "nih", "labels": table},
        "kermany": {"role": "external", "images": real_data / "kermany-224"},
    }
    manifest = run_stages(sets)
    used = manifest[(manifest.set == "nih") & (manifest.outcome == "used")]
    assert (used.split == "test").tolist() == [int(name[:8]) % 5 == 0 for name in used.index]
    assert excluded("nih")["label row without an image"] == 9998 - 400
    kermany = load_cohort("test", "kermany")
    assert (kermany.labels, kermany.targets.sum(axis=0).tolist()) == (["No Finding", "Pneumonia"], [231, 387])


def test_a_stray_folder_is_no_class():
    files = pd.Series([f"{name}/a.png" for name in ("normal", "pneumonia", "look again", "not_read")])
    with pytest.raises(SiaugError, match=r"look again.*labels\.findings"):
        class_folders(files, Labels())
    table = class_folders(files, Labels(rename={"look again": ""}))
    assert said(table) == "No Finding 10.., Pneumonia 01.."
    assert said(class_folders(pd.Series(["mass/a.png", "no_mass/b.png"]), Labels())) == "Mass 10"
