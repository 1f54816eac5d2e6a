"""What the pushed files give away, and what the secret may and may not change."""

import hashlib
import shutil
from pathlib import Path

import pandas as pd
import pytest

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.store import INDEX
from monai_siaug.params.labels import Labels
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.splits.loose_files import cohort_from_files
from monai_siaug.splits.parts_record import PARTS_FILE
from monai_siaug.splits.secret import KEY, KEY_ID
from monai_siaug.splits.seen import Seen
from monai_siaug.splits.split_file import read_split
from tests.ingest.workspace import hospital, run_stages, write_image, write_table
from tests.release.released import shell, unpack_release

PARTS = ["pool", "train", "validation", "test"]


def test_pushed_files_hold_no_id_nor_a_plain_hash_of_one(workspace):
    numbers = [str(4_100_000 + n) for n in range(30)]
    for n, number in enumerate(numbers):
        write_image(f"images/{n}.dcm", PatientID=number, AccessionNumber=f"ACC{n}", PatientAge="097Y")
    write_table("labels.csv", "accession_number,Edema", [[f"ACC{n}", n % 2] for n in range(30)])
    run_stages()
    pushed = "".join(
        pd.read_parquet(file).to_csv() for file in [PARTS_FILE, *paths.SPLITS.rglob("*.parquet")]
    )
    pushed += paths.COHORT.read_text() + KEY_ID.read_text()
    hashes = [hashlib.sha256((n + end).encode()).hexdigest()[:12] for n in numbers for end in ("", "\x000")]
    assert [text for text in [*numbers, *hashes, "ACC", KEY.read_text()[:12]] if text in pushed] == []
    assert set(load_cohort("train").table.age) == {90}
    assert (
        shell("git init -q && git add -A && git ls-files .secret secret.id", workspace).stdout
        == "secret.id\n"
    )


def test_the_secret_changes_the_pseudonyms_and_nothing_else(workspace):
    write_table("labels.csv", "file,Edema", hospital(40)[:60])
    runs = []
    for _ in range(2):
        run_stages(split={"label_fraction": 0.7})
        runs.append([*map(load_cohort, PARTS), load_cohort("train").fraction(0.5)])
        shutil.rmtree(KEY.parent)
        KEY_ID.unlink()
        PARTS_FILE.unlink()
    for one, other in zip(*runs, strict=True):
        assert one.fingerprint() == other.fingerprint()
        assert not one.table.patient.isin(other.table.patient).any()


def test_a_lost_secret_stops_until_the_user_gives_it_up(workspace):
    hospital()
    before = run_stages()
    KEY.write_text("another")
    with pytest.raises(SiaugError, match="not the secret"):
        run_stages()
    KEY.unlink()
    KEY_ID.unlink()  # the record knows it too
    with pytest.raises(SiaugError, match="is missing"):
        run_stages()
    KEY_ID.write_text("")
    assert run_stages().part.equals(before.part)
    assert set(load_cohort("pool").table.secret_id) == {KEY_ID.read_text().strip()}


@pytest.mark.parametrize("record", [KEY, PARTS_FILE, paths.STORE / INDEX], ids=["secret", "parts", "store"])
def test_a_record_that_cannot_be_looked_at_is_not_taken_for_absent(workspace, record):
    hospital()
    run_stages()
    record.unlink()
    record.symlink_to(record.name)  # a loop, since root may look at any file
    with pytest.raises(OSError, match=record.name):
        run_stages()
    assert record.is_symlink()


def test_the_first_releases_parts_are_kept_and_its_splits_compared(workspace, tmp_path):
    for n in range(60):
        write_image(f"images/{n}.dcm", PatientID=f"{n // 2 + 1:06d}")
    write_table("labels.csv", "file,Edema", [[n, n % 2] for n in range(50)])
    paths.PARAMS.write_text(
        "data: {size: 32, sets: {own: {role: train, images: images, labels: labels.csv}}}"
    )
    stages = "from monai_siaug.cli.main import main; [main([s]) for s in ('scan', 'ingest', 'split')]"
    shell(f'python -c "{stages}"', workspace, unpack_release(tmp_path / "code"))
    before = pd.read_csv("data/manifest.csv", keep_default_na=False).set_index("path")
    shutil.copytree(paths.SPLITS, "registered")
    assert run_stages().split.to_dict() == before.split.to_dict()

    for n in range(25):
        write_image(f"later/{n}.dcm", PatientID=f"{n + 1:06d}")
    write_table("later.csv", "file,Edema", [[n, n % 2] for n in range(25)])
    later, _ = cohort_from_files(Path("later"), Path("later.csv"), 32, Labels(), tmp_path)
    overlap = Seen.of(read_split(Path("registered/train.parquet"))[0]).among(later.table)
    trained = {f"{n}.dcm" for n in range(25) if before.split[f"{2 * n}.dcm"] == "train"}
    assert overlap.checked
    assert set(later.table.path[overlap.by_id]) == trained
