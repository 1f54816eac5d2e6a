import multiprocessing
import os
import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest import stage as ingest
from monai_siaug.ingest import store
from monai_siaug.ingest.scan import scan
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.storage import parquet
from monai_siaug.storage.locking import sole_writer
from monai_siaug.xray import read_xray
from tests.ingest.workspace import excluded, hospital, run_stages, settings, write_image
from tests.splits.builders import make_cohort

pytestmark = pytest.mark.usefixtures("workspace")


def assert_training_sees_what_scoring_sees(manifest, size=32):
    cohort = load_cohort("all")
    used = manifest[manifest.split != ""]
    files = pd.Series(used.index, used.digest)[cohort.table.digest]
    expected = [read_xray(f"images/{name}").picture(size) for name in files]
    np.testing.assert_array_equal(cohort.pictures(np.arange(len(cohort))), expected)


def test_only_new_and_changed_files_are_decoded(capsys, monkeypatch):
    monkeypatch.setattr(store, "SHARD_BYTES", 25 * 32 * 32)
    hospital()
    run_stages()
    write_image("images/new.dcm", PatientID="new")
    write_image("images/3-0.dcm", like="a retake", PatientID="H3")
    Path("images/4-0.dcm").unlink()
    capsys.readouterr()
    manifest = run_stages()
    assert re.search(r"1 files of earlier runs are gone.*\nDecoded 2 new", capsys.readouterr().out)
    assert manifest.outcome["4-0.dcm"] == "missing"
    assert len(list(paths.STORE.glob("*.u8"))) == 3
    assert_training_sees_what_scoring_sees(manifest)


def test_another_size_starts_afresh(capsys):
    hospital()
    before, after = run_stages(), run_stages(size=48)
    assert after.split.equals(before.split)
    assert_training_sees_what_scoring_sees(after, 48)
    assert capsys.readouterr().out.count("Decoded 60 ") == 2


def test_a_killed_ingest_carries_on(capsys):
    hospital()
    scan(settings())

    def die_between_commits():
        add = store.StoreWriter.add

        def add_then_die(writer, *args):
            add(writer, *args)
            if len(writer.index) == 0 and len(writer._pending) == 20:
                writer.commit()
            elif len(writer.index) and len(writer._pending) == 5:
                os.kill(os.getpid(), signal.SIGKILL)

        store.StoreWriter.add, ingest.COMMIT_SECONDS = add_then_die, 1e9
        ingest.ingest(settings())

    process = multiprocessing.get_context("fork").Process(target=die_between_commits)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    with (paths.STORE / "pixels-00000.u8").open("ab") as shard:
        shard.write(b"half a picture")
    manifest = run_stages()
    assert "Decoded 40 " in capsys.readouterr().out
    assert_training_sees_what_scoring_sees(manifest)


def test_every_file_is_accounted_for():
    hospital()
    Path("images/=cut.dcm").write_bytes(Path("images/0-0.dcm").read_bytes()[:-500])
    Path("images/notes.txt").write_text("notes")
    Path("images/Thumbs.db").write_text("thumbnails")
    Path("images/broken.png").symlink_to("nowhere")
    write_image("images/knee.dcm", BodyPartExamined="KNEE")
    manifest = run_stages()
    assert manifest.outcome[manifest.outcome != "used"].to_dict() == {
        "'=cut.dcm": "unreadable",
        "Thumbs.db": "skipped",
        "broken.png": "failed",
        "knee.dcm": "skipped",
        "notes.txt": "skipped",
    }
    assert excluded() == {"not a chest (body part KNEE)": 1, "not an image": 2, "unreadable": 2}


def test_a_crash_loses_one_file_until_the_next_run(monkeypatch):
    hospital()
    decode = ingest._decode
    with monkeypatch.context() as patch:
        patch.setattr(
            ingest, "_decode", lambda *args: os._exit(1) if b"/7-0" in args[1][0] else decode(*args)
        )
        assert run_stages().outcome.value_counts().to_dict() == {"used": 59, "failed": 1}
    listing = paths.LISTING.read_bytes()
    assert run_stages().outcome.eq("used").all()
    assert paths.LISTING.read_bytes() != listing, "DVC would not have run ingest again"


def test_losing_many_files_stops_the_run():
    hospital(2)
    Path("images/0-0.dcm").write_bytes(b"")
    with pytest.raises(SiaugError, match=r"(?s)max_unreadable.*0-0\.dcm"):
        run_stages()


def test_one_ingest_at_a_time():
    hospital(1)
    with sole_writer(paths.STORE), pytest.raises(SiaugError, match="Another run"):
        run_stages()


def test_a_newer_format_is_refused(workspace, monkeypatch):
    folder = make_cohort(workspace, 4).store.folder
    monkeypatch.setattr(parquet, "FORMAT", 0)
    with pytest.raises(SiaugError, match="newer"):
        store.Store(folder)


def test_a_cohort_keeps_pictures_and_targets_together(workspace):
    cohort, order = make_cohort(workspace, 20), np.array([7, 3, 3, 19])
    taken = cohort.take(order)
    np.testing.assert_array_equal(taken.pictures(np.arange(4)), cohort.pictures(order))
    np.testing.assert_array_equal(taken.targets, cohort.targets[order])
    before = cohort.fingerprint()
    assert cohort.take(np.arange(20)).fingerprint() == before != taken.fingerprint()
    cohort.targets[0, 0] = np.nan
    assert cohort.fingerprint() != before
