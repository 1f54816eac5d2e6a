import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params.labels import Labels
from monai_siaug.splits.cohort import external_sites, load_cohort
from monai_siaug.splits.loose_files import cohort_from_files
from monai_siaug.splits.sampling import draws, in_fraction
from tests.ingest.workspace import excluded, hospital, run_stages, write_image, write_table

OWN = {"own": {"role": "train", "images": "images", "labels": "labels.csv"}}


def patient_in(manifest, part):
    return manifest.index[manifest.split == part][0].split("-")[0]


def split_bytes():
    return {file.stem: file.read_bytes() for file in paths.SPLITS.rglob("*.parquet")}


def test_no_patient_is_in_two_splits_or_leaks_through_pretraining(workspace):
    hospital()
    for patient in range(32):
        write_image(f"images/{patient}-unlabelled.dcm", PatientID=f"H{patient}")
    write_image("images/x-nameless.dcm")
    write_image("images/x-anonymous.dcm", PatientID="ANONYMOUS")
    manifest = run_stages()
    patients = manifest.index.str.split("-").str[0]
    parts = {part: set(patients[manifest.split == part]) for part in ("train", "validation", "test")}
    assert all(parts.values())
    assert sum(map(len, parts.values())) == 30
    pool = load_cohort("pool")
    assert set(patients[manifest.digest.isin(pool.table.digest)]) == parts["train"] | {"30", "31"}
    assert (len(pool), pool.labels) == (3 * len(parts["train"]) + 2, [])
    assert excluded()["no patient id, so it may be held out"] == 2


def test_other_sets_leak_nothing(workspace):
    hospital()
    manifest = run_stages()
    held, trained = patient_in(manifest, "test"), patient_in(manifest, "train")
    write_image("archive/same-id.dcm", PatientID=f"h{held}")
    write_image("archive/same-pixels.dcm", like=f"images/{held}-0.dcm", PatientID="other")
    write_image("archive/their-next-visit.dcm", PatientID="other")
    write_image("archive/external.dcm", like="site/a.dcm")
    write_image("archive/known.dcm", like=f"images/{trained}-0.dcm")
    write_image("archive/fresh.dcm", PatientID="new")
    write_image("images/external.dcm", like="site/a.dcm", PatientID="new too")
    write_image("site/a.dcm", PatientID=f"H{trained}")
    write_image("site/b.dcm", like=f"images/{trained}-1.dcm")
    write_image("site/unlabelled.dcm")
    write_table("site.csv", "file,EDEMA,Tube", [["a", 1, 0], ["b", 0, 1]])
    more = {
        "archive": {"role": "pretrain", "images": "archive"},
        "site": {"role": "external", "images": "site", "labels": "site.csv"},
    }
    after = run_stages(OWN | more)
    assert set(after.index[after.pool == 1]) == set(manifest.index[manifest.pool == 1]) | {"fresh.dcm"}
    site = load_cohort("all", "site")
    assert (site.table.digest.tolist(), site.labels) == ([after.digest["a.dcm"]], ["Edema", "Tube"])
    run_stages()
    assert external_sites() == []


def test_a_tables_ids_join_the_headers(workspace):
    rows = hospital()
    write_table("labels.csv", "file,Edema,patient", [[*row, f"study-{n // 2}"] for n, row in enumerate(rows)])
    for patient in range(30):
        write_image(f"images/{patient}-unlabelled.dcm", PatientID=f"H{patient}")
    manifest = run_stages()
    assert all(
        manifest.pool[f"{n}-unlabelled.dcm"] == (manifest.split[f"{n}-0.dcm"] == "train") for n in range(30)
    )


def test_identical_pictures_make_one_patient(workspace):
    rows = hospital()
    manifest = run_stages()
    held, trained = patient_in(manifest, "test"), patient_in(manifest, "train")
    write_image("images/copy.dcm", like=f"images/{held}-0.dcm", PatientID=f"H{trained}")
    write_image("images/disputed.dcm", like=f"images/{held}-1.dcm", PatientID=f"H{held}")
    for patient in range(30):
        write_image(f"images/card-{patient}.dcm", like="card", PatientID=f"H{patient}")
    write_table(
        "labels.csv", "file,Edema", [*rows, ["copy.dcm", int(held) % 2], ["disputed.dcm", 1 - int(held) % 2]]
    )
    after = run_stages()
    assert after.split[f"{trained}-0.dcm"] == "test"
    assert (after.split == "train").sum() == (manifest.split == "train").sum() - 2
    assert load_cohort("all").table.digest.is_unique
    assert excluded() == {
        "copies have opposite labels": 1,
        "copy of another image": 2,
        "the same picture is filed under many patients": 30,
    }


@pytest.mark.parametrize("placeholder", ["ANONYMOUS", "Anonymized", "000000", "N/A", "12345"])
def test_a_placeholder_is_not_a_patient(workspace, capsys, placeholder):
    count = 40 if placeholder == "12345" else 18
    for n in range(count):
        write_image(f"images/{n}.dcm", PatientID=placeholder, StudyInstanceUID=f"1.2.{n // 2 + 1}")
    write_table("labels.csv", "file,Edema", [[n, n % 2] for n in range(count)])
    run_stages(split={"validation": 0.3, "test": 0.3})
    assert load_cohort("all").table.patient.value_counts().tolist() == [2] * (count // 2)
    assert f"{count} images of 'own' have no patient id" in capsys.readouterr().err


def test_without_ids_a_folder_per_patient_stays_together(workspace):
    names = [f"ward/p{n}/{visit}.png" for n in range(24) for visit in range(2)]
    for name in names:
        write_image(f"images/{name}")
    write_table("labels.csv", "file,Edema", [[name, n % 2] for n, name in enumerate(names)])
    manifest = run_stages(split={"validation": 0.3})
    assert manifest.split.groupby(lambda name: Path(name).parent).nunique().eq(1).all()


def test_a_split_column_is_honoured_without_a_patient_crossing(workspace):
    rows = hospital()
    write_table(
        "labels.csv", "file,Edema,split", [[*row, "test" if n < 3 else "train"] for n, row in enumerate(rows)]
    )
    manifest = run_stages()
    assert list(manifest.index[manifest.split == "test"]) == ["0-0.dcm", "0-1.dcm", "1-0.dcm"]
    assert manifest.loc["1-1.dcm", ["split", "pool"]].tolist() == ["", 0]


def test_new_patients_move_nobody_and_history_leaves_no_trace(workspace):
    hospital(30)
    before = run_stages()
    hospital(45)
    after = run_stages()
    assert after.split[before.index].equals(before.split)
    written = split_bytes()
    shutil.rmtree("data")
    run_stages()
    assert split_bytes() == written
    assert not run_stages(split={"seed": 1}).split.equals(after.split)


def test_label_edits_and_fractions_leave_the_pool_alone(workspace):
    rows = hospital()
    run_stages()
    before, listing, images = split_bytes(), paths.LISTING.read_bytes(), len(load_cohort("train"))
    run_stages(split={"label_fraction": 0.25})
    assert [name for name, content in split_bytes().items() if content != before[name]] == ["train"]
    assert len(load_cohort("train")) == pytest.approx(images / 4, abs=2)
    write_table("labels.csv", "file,Edema", [[name, 1 - label] for name, label in rows])
    run_stages()
    assert (split_bytes()["pool"], paths.LISTING.read_bytes()) == (before["pool"], listing)


def test_too_few_patients(workspace):
    hospital(1)
    with pytest.raises(SiaugError, match="2 usable labelled images of 1 patients"):
        run_stages()


def test_labels_by_accession_number_reach_only_frontal_images(workspace):
    for n in range(30):
        for view in ("LL", "PA"):
            write_image(f"images/{view}{n}", PatientID=f"H{n}", AccessionNumber=f"{n:04d}", ViewPosition=view)
    rows = [[f"{n:04d}", view, n % 2] for n in range(31) for view in ("LL", "PA")]
    write_table("labels.csv", "Accession,View,Edema", rows)
    manifest = run_stages()
    assert excluded() == {"label row without an image": 1, "not a frontal view (LL)": 30}
    assert manifest.reason["0030"] == "label row without an image (row 62)"
    assert load_cohort("all").targets.sum() == 15


def test_cohort_from_files(workspace):
    for name, like in (
        ("a", None),
        ("b", None),
        ("copy", "images/a.dcm"),
        ("x/c", None),
        ("y/c", None),
        ("z", None),
    ):
        write_image(f"images/{name}.dcm", like, PatientID="one")
    write_table("labels.csv", "file,Edema", [["a", 1], ["b", 0], ["c", 1], ["copy", 1], ["gone", 1]])
    cohort, left_out = cohort_from_files(Path("images"), Path("labels.csv"), 32, Labels(), Path("scratch"))
    assert (sorted(cohort.targets[:, 0]), cohort.table.patient.nunique()) == ([0, 1], 1)
    assert left_out == {
        "copy of another image": 1,
        "its label row fits different images in several folders": 2,
        "label row without an image": 1,
        "no label": 1,
    }


def test_draws_are_uniform():
    lots = draws(pd.Series([str(n) for n in range(10_000)]), "any")
    np.testing.assert_allclose(np.sort(lots), np.linspace(0, 1, 10_000), atol=0.02)


@given(seed=st.integers(0, 999), shares=st.lists(st.floats(0.01, 1), min_size=2, max_size=2))
def test_fractions_are_nested_stratified_and_of_whole_patients(seed, shares):
    numbers = np.arange(400) // 2
    patients = pd.DataFrame({"patient": numbers, "digest": np.arange(400).astype(str)})
    targets = np.column_stack([numbers % 2 == 0, numbers % 20 == 0]).astype(np.float32)
    small, large = (in_fraction(patients, targets, share, seed) for share in sorted(shares))
    assert not (small & ~large).any()
    assert (small[::2] == small[1::2]).all()
    assert targets[small, 1].sum() == 2 * max(1, round(10 * min(shares)))
    assert small.sum() == pytest.approx(400 * min(shares), abs=4)
