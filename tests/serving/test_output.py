import random
import resource
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from monai_siaug.deployed.ledger import ledger_path
from monai_siaug.storage.locking import sole_writer
from tests.serving.ward import COMMAND, LABELS, read_rows, write_png


def promote(ward, labels=LABELS):
    ward.score()
    ward.promote(labels)
    write_png(ward.inbox / "new.png")
    return ward.output.read_bytes()


def test_a_new_model_stops_the_run_and_names_both_ways_on(ward):
    before = promote(ward)
    assert ward.score() == 2
    assert "--if-new-model restart" in ward.said and "--if-new-model continue" in ward.said
    assert ward.output.read_bytes() == before


def test_continue_keeps_the_old_rows(ward):
    before = promote(ward)
    assert ward.score("--if-new-model", "continue", "--embeddings", "features.npz") == 2
    assert ward.score("--if-new-model", "continue") == 0
    assert ward.output.read_bytes().startswith(before)
    assert ward.rows()["new.png"]["model"] != ward.rows()["0.png"]["model"]


def test_restart_keeps_the_old_scores_aside_and_happens_once(ward):
    before = promote(ward, ["Nodule"])
    assert ward.score("--if-new-model", "continue") == 2
    for done in (4, 0):
        assert ward.score("--if-new-model", "restart") == 0
        assert f"{done} new or changed" in ward.said
    assert [file.read_bytes() for file in ward.kept_aside()] == [before]
    assert all(row["Nodule"] for row in ward.rows().values())


def test_an_output_moves_together_with_its_state(ward):
    ward.score()
    state = ledger_path(ward.output)
    ward.output = ward.output.rename(ward.root / "moved.csv")
    assert ward.score() == 2
    assert "moved.csv.state" in ward.said
    state.rename(ledger_path(ward.output))
    assert ward.score() == 0
    assert "3 unchanged" in ward.said


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b",", b";").replace(b"\n", b";seen\r\n"),
        lambda data: data.decode().encode("cp1252"),
        lambda data: data[:-20],
    ],
)
def test_an_edited_output_is_kept_and_the_true_rows_come_back(ward, edit):
    ward.score()
    original = ward.output.read_bytes()
    ward.output.write_bytes(edit(original))
    assert ward.score() == 0
    assert ward.output.read_bytes() == original
    assert [file.read_bytes() for file in ward.kept_aside()] == [edit(original)]


@pytest.mark.parametrize("scored_before", [False, True])
@pytest.mark.parametrize("name", ["scores.csv", "scores.csv.state", "features.npz"])
def test_an_unrelated_file_is_never_overwritten(ward, name, scored_before):
    if scored_before:
        ward.score("--embeddings", "features.npz")
    precious = "path,status,owner\n" * 100
    (ward.root / name).write_text(precious)
    assert ward.score("--embeddings", "features.npz", "--if-new-model", "restart") == 2
    assert name in ward.said and (ward.root / name).read_text() == precious


@pytest.mark.parametrize(("pragma", "cause"), [("user_version", "Upgrade"), ("application_id", "another")])
def test_a_newer_or_foreign_state_is_refused(ward, pragma, cause):
    ward.score()
    with closing(sqlite3.connect(ledger_path(ward.output))) as database:
        database.execute(f"PRAGMA {pragma} = 99")
    assert ward.score() == 2
    assert cause in ward.said


def test_a_second_run_on_one_output_is_refused_through_a_link_too(ward):
    (ward.root / "link.csv").symlink_to(ward.output)
    with sole_writer(ward.output):
        assert ward.score("-o", "link.csv") == 2
    assert "Another run" in ward.said
    assert ward.score("-o", "link.csv") == 0
    assert len(ward.rows()) == 3


def test_a_private_output_stays_private(ward):
    ward.score(inputs=ward.files[:1])
    ward.output.chmod(0o600)
    ward.score()
    assert ward.output.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("replaced", [False, True])
def test_a_stop_on_either_side_of_the_replacement_is_not_taken_for_an_edit(ward, monkeypatch, replaced):
    ward.score(inputs=ward.files[:1])
    replace = Path.replace

    def stop(scratch, target):
        if replaced:
            replace(scratch, target)
        raise OSError("power cut")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stop)
        assert ward.score() == 2
    assert ward.score() == 0
    assert len(ward.rows()) == 3 and not ward.kept_aside()


@pytest.fixture
def unbroken(ward):
    for seed in range(3, 500):
        write_png(ward.inbox / f"{seed}.png", seed)
    ward.score("-o", "unbroken.csv", "--embeddings", "unbroken.npz")
    return ward.root / "unbroken.csv"


def test_kills_lose_and_double_nothing(ward, unbroken):
    moments = random.Random(0)
    for _ in range(4):
        log = ward.root / "scores.csv.state-wal"
        before = log.exists() and log.stat().st_mtime_ns
        with subprocess.Popen([COMMAND, ward.model, ward.inbox, "--embeddings", "features.npz"]) as run:
            while run.poll() is None and before == (log.exists() and log.stat().st_mtime_ns):
                time.sleep(0.002)
            time.sleep(moments.uniform(0, 0.06))
            run.kill()
    assert ward.score("--embeddings", "features.npz") == 0
    assert ward.timeless_rows() == ward.timeless_rows(unbroken) and not ward.kept_aside()
    with np.load("features.npz") as features, np.load("unbroken.npz") as expected:
        np.testing.assert_equal(dict(features), dict(expected))


def test_a_full_disk_loses_and_doubles_nothing(ward, unbroken):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    run = subprocess.run(
        [COMMAND, ward.model, ward.inbox], preexec_fn=fill_up, capture_output=True, text=True
    )
    assert run.returncode == 2 and "Cannot write" in run.stderr and "Traceback" not in run.stderr
    assert len(read_rows(ward.output)) < 500
    assert ward.score() == 0
    assert "\n0 unchanged" not in ward.said
    assert ward.timeless_rows() == ward.timeless_rows(unbroken)
