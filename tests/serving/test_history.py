"""Results belong to images, whatever happens to their files."""

import os
import random
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.serving.ward import read_rows, write_dicom, write_png

CONTINUE = ("--if-new-model", "continue")


@pytest.fixture
def scored(ward):
    """With a file of every status, and a new model at hand, which would show in any row scored again."""
    write_dicom(ward.inbox / "IM000001", seed=5)
    write_dicom(ward.inbox / "side", ViewPosition="LL")
    (ward.inbox / "notes.txt").write_text("Ward 4")
    (ward.inbox / ".hidden").touch()
    (ward.inbox / "broken.png").write_bytes(ward.files[0].read_bytes()[:200])
    assert ward.score("--heatmaps", "maps") == 1
    ward.promote()
    return ward.rows()


def test_changed_permissions_change_no_row(ward, scored):
    for file in ward.inbox.iterdir():
        file.chmod(0o640)
    assert ward.score(*CONTINUE) == 0
    assert ward.rows() == scored and "8 unchanged, of which 1 failed" in ward.said


def test_a_restore_without_the_old_times_changes_no_row(ward, scored):
    shutil.copytree(ward.inbox.rename(ward.root / "backup"), ward.inbox, copy_function=shutil.copyfile)
    assert ward.score(*CONTINUE) == 0
    assert ward.rows() == scored and "8 unchanged" in ward.said


def test_a_moved_share_takes_its_rows_along(ward, scored):
    ward.inbox = ward.inbox.rename(ward.root / "new share")
    assert ward.score(*CONTINUE) == 0
    assert ward.rows() == {name: row | {"path": str(ward.inbox / name)} for name, row in scored.items()}


def test_a_share_that_is_copied_on_one_night_and_deleted_on_another_has_moved_too(ward):
    ward.score()
    before, copy = ward.rows(), shutil.copytree(ward.inbox, ward.root / "new share")
    ward.score(inputs=[copy])
    assert len(read_rows(ward.output)) == 6
    shutil.rmtree(ward.inbox)
    ward.score(inputs=[copy])
    assert ward.rows() == {name: row | {"path": str(copy / name)} for name, row in before.items()}


def test_two_files_that_swap_names_swap_rows(ward, scored):
    first, second, spare = *ward.files[:2], ward.root / "spare"
    first.rename(spare), second.rename(first), spare.rename(second)
    assert ward.score(*CONTINUE) == 0
    swapped = {
        "0.png": scored["1.png"] | {"path": str(first)},
        "1.png": scored["0.png"] | {"path": str(second)},
    }
    assert ward.rows() == scored | swapped


@pytest.mark.parametrize("name", ["IM000001", "side", "0.png"])
def test_a_reused_name_keeps_the_earlier_patients_row_and_heat_map(ward, scored, name):
    sheets = {file: file.read_bytes() for file in (ward.root / "maps").iterdir()}
    later = write_dicom(ward.inbox / name, seed=6)
    assert ward.score(*CONTINUE, "--heatmaps", "maps") == 0
    rows = ward.rows()
    assert rows.pop(name)["sop_instance_uid"] == later.SOPInstanceUID
    [earlier] = [row for key, row in rows.items() if key.startswith(f"{name} (replaced")]
    assert earlier | {"path": scored[name]["path"]} == scored[name]
    assert all(file.read_bytes() == sheet for file, sheet in sheets.items())


def test_an_image_that_is_exported_again_keeps_one_row(ward):
    dataset = write_dicom(ward.inbox / "IM1")
    ward.score()
    dataset.PatientName = "Corrected^Name"
    dataset.save_as(ward.inbox / "IM1")
    ward.score()
    (ward.inbox / "IM1").unlink()
    dataset.PatientName = "Corrected^Again"
    dataset.save_as(ward.inbox / "IM2")
    ward.score()
    assert set(ward.rows()) == {"0.png", "1.png", "2.png", "IM2"}


@pytest.mark.parametrize(
    "rotate", [lambda file: file.rename("scores.csv.1"), lambda file: file.write_text("")]
)
def test_rotating_the_output_loses_nothing(ward, scored, rotate):
    ward.files[0].unlink()
    rotate(ward.output)
    assert ward.score(*CONTINUE) == 0
    assert ward.rows() == scored


def test_a_row_says_when_it_was_scored_and_names_its_heat_map(ward):
    start = datetime.now(UTC).replace(microsecond=0)
    ward.score("--heatmaps", "maps")
    for name, row in ward.rows().items():
        assert start <= datetime.fromisoformat(row["scored_at"]) <= datetime.now(UTC)
        assert Path(row["heatmap"]).is_file() and Path(row["heatmap"]).name.startswith(name)


def test_whatever_befalls_the_files_each_has_its_images_row_and_no_image_is_lost(ward):
    chance, score_of, seen = random.Random(0), {}, set()
    for seed in range(14):
        write_png(ward.root / f"all/{seed}.png", seed)
    ward.score("-o", "all.csv", inputs=[ward.root / "all"])
    for row in read_rows(ward.root / "all.csv"):
        score_of[Path(row["path"]).read_bytes()] = row["Mass"]
    for _night in range(25):
        for _ in range(3):
            old, new = chance.choice(sorted(ward.inbox.iterdir())), ward.inbox / f"{chance.randrange(6)}.png"
            change = chance.choice([os.replace, shutil.copyfile, None])
            if not change:
                write_png(new, chance.randrange(14))
            elif old != new:
                change(old, new)
        assert ward.score() == 0
        rows = {row["path"]: row["Mass"] for row in ward.rows().values()}
        present = {str(file): score_of[file.read_bytes()] for file in ward.inbox.iterdir()}
        seen |= set(present.values())
        assert present.items() <= rows.items() and set(rows.values()) == seen
