import json

import numpy as np
import pytest

from monai_siaug import paths
from monai_siaug.splits.cohort import load_cohort
from tests.ingest.workspace import hospital, run_stages, write_image, write_table

OWN = {"role": "train", "images": "images", "weak_labels": "weak.csv"}


def facts():
    return json.loads(paths.COHORT.read_text())["sets"]["own"]


@pytest.fixture
def names(workspace):
    """The other labeller finds both findings everywhere, and calls every image a training image."""
    names = [name for name, _ in hospital(40)]
    write_table("weak.csv", "file,Edema,Mass,split", [[name, 1, 1, "train"] for name in names])
    return names


def test_weak_labels_only_train_and_yield_to_a_radiologist_cell_by_cell(names):
    rows = [[name, int(n < 4), 0 if n % 2 else ""] for n, name in enumerate(names[:50])]
    write_table("labels.csv", "file,Edema,Mass", rows)
    manifest = run_stages({"own": OWN | {"labels": "labels.csv"}})
    for part in ("train", "validation", "test"):
        cohort = load_cohort(part)
        numbers = np.array(
            [names.index(manifest.index[manifest.digest == d][0]) for d in cohort.table.digest]
        )
        open_cell = 1 if part == "train" else np.nan
        expected = [[n < 4, 0 if n % 2 else open_cell] if n < 50 else [open_cell] * 2 for n in numbers]
        np.testing.assert_array_equal(cohort.targets, expected)
        assert (cohort.table.weak == ((part == "train") & ((numbers >= 50) | (numbers % 2 == 0)))).all()
    reserved = (manifest.part != "train") & (manifest.labels == "")
    assert reserved.any()
    assert set(manifest.split[reserved]) == {""}
    assert facts()["agreement"]["Edema"] == {"both": 4, "neither": 0, "radiologist_only": 0, "weak_only": 46}
    assert facts()["reference"] == "radiologist"


def test_a_fraction_thins_only_the_radiologists_labels(names):
    write_table("labels.csv", "file,Edema", [[name, 0] for name in names])
    manifest = run_stages({"own": OWN | {"labels": "labels.csv"}}, split={"label_fraction": 0.5})
    train = load_cohort("train")
    assert len(train) == (manifest.part == "train").sum()
    assert train.table.weak.mean() == pytest.approx(0.5, abs=0.05)
    assert (train.targets[:, 0] == train.table.weak).all()
    assert train.fraction(0.1).table.weak.sum() == train.table.weak.sum()


def test_reports_alone_are_the_reference_and_say_so(workspace):
    texts = ["No pneumothorax.", "There is a large right pneumothorax."]
    for n in range(60):
        write_image(f"images/{n}.dcm", PatientID=f"H{n // 2}", AccessionNumber=f"A{n // 2}")
    write_table("reports.csv", "accession_number,report", [[f"A{n}", texts[n % 2]] for n in range(30)])
    run_stages(
        {"own": {"role": "train", "images": "images", "reports": "reports.csv"}},
        labels={"learn": ["Pneumothorax"]},
    )
    assert facts()["reference"] == "weak"
    assert load_cohort("test").table[["weak", "by_study"]].all(axis=None)
    assert load_cohort("all").targets.sum() == 30


def test_an_external_site_is_never_judged_on_weak_labels_beside_a_radiologists(names):
    for n in range(12):
        write_image(f"site/{n}.dcm")
    write_table("site.csv", "file,Edema", [[0, 1], [1, 0]])
    write_table("site-weak.csv", "file,Edema", [[n, n % 2] for n in range(12)])
    site = {"role": "external", "images": "site", "labels": "site.csv", "weak_labels": "site-weak.csv"}
    run_stages({"own": OWN | {"labels": "labels.csv"}, "site": site})
    assert len(load_cohort("all", "site")) == 2
