"""A patient's part lasts, whatever is labelled later."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.store import HEADER_TEXT
from monai_siaug.labels.label_table import LabelTable, tidy
from monai_siaug.params.data import DataSet, Split
from monai_siaug.params.labels import Labels
from monai_siaug.splits.joining import join_labels
from monai_siaug.splits.partition import assign_parts
from monai_siaug.splits.parts_record import PartsRecord
from monai_siaug.splits.pool import choose_pool
from monai_siaug.splits.pseudonyms import add_pseudonyms
from monai_siaug.splits.secret import Secret
from tests.ingest.workspace import hospital, run_stages, write_image, write_table

POOL = paths.SPLITS / "pool.parquet"


def parts(headers, labelled, record=None, test_from=None, published=False):
    """Split files that exist only as header fields. `labelled` has the columns of a label table."""
    files = pd.DataFrame(headers)
    names = files.index.astype(str)
    blank = dict.fromkeys([*HEADER_TEXT, "reason"], "") | {"age": float("nan"), "outcome": "stored"}
    files = files.assign(**{name: value for name, value in blank.items() if name not in files})
    files = files.assign(path=names, digest=names, exposure=names, sop_instance_uid=names)
    rows = pd.DataFrame(labelled).astype({"key": str}).assign(**{"label:Edema": 1.0})
    table = LabelTable(tidy(rows, "sop_instance_uid"), "sop_instance_uid", "plain")
    images = add_pseudonyms(join_labels(files, [table], [], Labels())[0], Secret(b"any"))
    record = record or PartsRecord()
    assign_parts(images, DataSet(role="train", images=".", test_from=test_from), Split(), record, published)
    choose_pool(images, [], record, Secret(b"any").id)
    return images


def patients(count, films=1):
    return {"patient_id": [f"H{number // films}" for number in range(count * films)]}


def test_new_labels_leave_the_pool_byte_for_byte(workspace):
    rows = hospital(40)
    write_table("labels.csv", "file,Edema", rows[:40])
    before, pool = run_stages(), POOL.read_bytes()
    # The second round also tells ids, ages and views that the headers do not.
    later = [[*row, f"trial-{n // 2}", 50, "LL" if n % 5 == 0 else "AP"] for n, row in enumerate(rows[40:])]
    write_table("more.csv", "file,Edema,patient_id,age,view", later)
    after = run_stages({"own": {"role": "train", "images": "images", "labels": ["labels.csv", "more.csv"]}})
    assert POOL.read_bytes() == pool
    assert after.part.equals(before.part)
    assert {"train", "test"} <= set(after.split[before.split == ""])


@settings(max_examples=8)
@given(seed=st.integers(0, 999), by_date=st.booleans())
def test_no_round_of_labels_moves_the_pool_or_lets_a_patient_cross(seed, by_date):
    random, record, pools = np.random.default_rng(seed), PartsRecord(), []
    ids = [f"H{n}" if n < 140 else "" for n in random.integers(0, 150, 400)]
    headers = {"patient_id": ids, "study_date": random.choice(["2023-01-01"] * 9 + ["2025-01-01"], 400)}
    order, marks = random.permutation(400), random.choice(["", "", "train"] if not by_date else [""], 400)
    for count in (40, 150, 400):
        labelled = {"key": order[:count], "split": marks[:count]}
        images = parts(headers, labelled, record, date(2024, 1, 1) if by_date else None)
        pools.append(set(images.digest[images.pool]))
        trained = set(images.patient_id[images.pool | (images.split == "train")])
        assert trained & set(images.patient_id[images.split.isin(["validation", "test"])]) <= {""}
    assert pools[0] == pools[1] == pools[2] != set()


def test_a_large_archive_keeps_a_small_reserve_and_nobody_moves():
    record = PartsRecord()
    first = parts(patients(10_000), {"key": range(1000)}, record)
    assert (first.part[:1000] != "train").mean() == pytest.approx(0.3, abs=0.04)
    assert (first.part[1000:] != "train").mean() == pytest.approx(0.05, abs=0.01)
    grown = parts(patients(14_000), {"key": range(6000)}, record)
    assert grown[["part", "pool"]][:10_000].equals(first[["part", "pool"]])


def test_another_picture_size_keeps_the_parts(workspace):
    rows = hospital(40)
    write_table("labels.csv", "file,Edema", rows[:50])
    before = run_stages(split={"reserve": 0})
    write_table("labels.csv", "file,Edema", rows)
    after = run_stages(split={"reserve": 0}, size=36)
    assert not after.digest.isin(before.digest).any()
    assert after.part.equals(before.part)


def test_leading_zeros_make_no_second_patient():
    ids = [spelling.format(n) for n in range(1, 41) for spelling in ("{:06d}", "{}")]
    in_headers = parts({"patient_id": ids}, {"key": range(80)})
    half_in_table = parts(
        {"patient_id": [i if len(i) == 6 else "" for i in ids]},
        {"key": range(1, 80, 2), "patient": ids[1::2]},
    )
    for images in (in_headers, half_in_table):
        assert images.patient.nunique() == 40
        assert images.part[::2].tolist() == images.part[1::2].tolist()


def test_two_numberings_are_not_mixed():
    images = parts(
        {"patient_id": [str(n + 1) for n in range(30)]},
        {"key": range(30), "patient": [str(n + 2) for n in range(30)]},
    )
    assert images.patient.nunique() == 30


def test_rows_marked_train_stay_in_training():
    images = parts(patients(300), {"key": range(300), "split": ["train"] * 200 + [""] * 100})
    assert set(images.split[:200]) == {"train"}
    assert set(images.split[200:]) == {"train", "validation", "test"}


def test_only_train_and_test_still_yield_validation_and_it_lasts():
    record, marks = PartsRecord(), ["train"] * 200 + ["test"] * 20
    first = parts(patients(400), {"key": range(220), "split": marks}, record)
    assert first.split[:200].value_counts().to_dict() == pytest.approx(
        {"train": 180, "validation": 20}, abs=9
    )
    later = parts(patients(400), {"key": range(400), "split": marks + [""] * 180}, record)
    assert later.part.equals(first.part)


def test_a_published_train_list_yields_both_other_parts_but_a_users_stops(workspace):
    images = parts(patients(100), {"key": range(100), "split": "train"}, published=True)
    assert set(images.split) == {"train", "validation", "test"}
    write_table("labels.csv", "file,Edema,split", [[*row, "train"] for row in hospital(12)])
    with pytest.raises(SiaugError, match="Rows marked train stay in training"):
        run_stages()


def test_test_from_reads_the_headers_date(workspace):
    for n in range(40):
        write_image(f"images/{n}.dcm", PatientID=f"H{n}", StudyDate="20240101" if n < 5 else "20231231")
    write_table("labels.csv", "file,Edema", [[n, n % 2] for n in range(1, 40)])
    sets = {"own": {"role": "train", "images": "images", "labels": "labels.csv", "test_from": "2024-01-01"}}
    manifest = run_stages(sets)
    assert list(manifest.index[manifest.part == "test"]) == [f"{n}.dcm" for n in range(5)]
    write_image("images/7.dcm", PatientID="H7")
    with pytest.raises(SiaugError, match=r"7\.dcm has no date"):
        run_stages(sets)


def test_a_training_patient_who_returns_after_test_from_stays():
    record, days = PartsRecord(), ["2023-05-01"] * 30 + ["2024-05-01"] * 10
    first = parts(patients(40) | {"study_date": days}, {"key": range(40)}, record, date(2024, 1, 1))
    returning = first.patient_id[first.part == "train"].iloc[0]
    headers = {"patient_id": [*first.patient_id, returning], "study_date": [*days, "2024-06-01"]}
    later = parts(headers, {"key": range(41)}, record, date(2024, 1, 1))
    assert later[["split", "pool"]][:40].equals(first[["split", "pool"]])
    assert (later.split[40], later.pool[40]) == ("", False)


def test_a_date_and_a_mark_that_disagree_stop():
    with pytest.raises(SiaugError, match="either the split column or test_from"):
        parts({"study_date": ["2024-05-01"]}, {"key": [0], "split": "train"}, test_from=date(2024, 1, 1))
