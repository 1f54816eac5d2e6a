import errno
import os
import pickle
import signal
import time
from pathlib import Path

import pytest

from monai_siaug.errors import SiaugError
from siaug_serving import reading
from siaug_serving.batch import score_files
from siaug_serving.model import Model
from siaug_serving.run import Run
from tests.export.tiny_model import write_tiny_model
from tests.serving.ward import LABELS, write_dicom, write_png


@pytest.fixture
def on_reading(monkeypatch):
    """Run something in the worker just before it decodes 1.png."""
    image_file = reading.ImageFile

    def install(action):
        def read(stream, kind):
            if (path := Path(stream.name)).name == "1.png":
                action(path)
            return image_file(stream, kind)

        monkeypatch.setattr(reading, "ImageFile", read)

    return install


def io_error(path):
    raise OSError(errno.EIO, "Input/output error")


def test_a_rerun_scores_only_what_is_new_or_changed(ward):
    ward.score()
    before = ward.rows()
    write_png(ward.files[0], seed=2)
    write_png(ward.inbox / "new.png", seed=9)
    ward.files[1].unlink()
    assert ward.score() == 0
    assert "2 new or changed" in ward.said
    after = ward.rows()
    assert after["0.png"]["Mass"] == before["2.png"]["Mass"] != before["0.png"]["Mass"]
    assert after["1.png"] == before["1.png"] and len(after) == 5
    written = ward.output.stat().st_mtime_ns
    ward.score()
    assert ward.output.stat().st_mtime_ns == written


def test_a_replacement_that_keeps_size_and_time_is_noticed(ward):
    file = ward.inbox / "IM1"
    scores = []
    for seed in (0, 1):
        write_dicom(file, seed)
        os.truncate(file, 4096)
        os.utime(file, (1e9, 1e9))
        assert ward.score() == 0
        scores.append(ward.rows()["IM1"]["Mass"])
    assert scores == [ward.rows()[name]["Mass"] for name in ("0.png", "1.png")]


def test_a_half_copied_file_raises_the_alarm_once_and_is_scored_when_whole(ward):
    whole = ward.files[1].read_bytes()
    ward.files[1].write_bytes(whole[:200])
    assert [ward.score(), ward.score()] == [1, 0]
    assert ward.statuses()["1.png"] == "failed" and "1 failed before" in ward.said
    ward.files[1].write_bytes(whole)
    assert ward.score() == 0
    assert ward.statuses()["1.png"] == "ok"


@pytest.mark.parametrize("trouble", [io_error, lambda path: os.utime(path, (1, os.getpid()))])
def test_a_passing_failure_is_tried_on_every_run(ward, on_reading, trouble):
    on_reading(trouble)
    assert [ward.score(), ward.score()] == [1, 1]
    assert ward.statuses() == {"0.png": "ok", "1.png": "failed", "2.png": "ok"}
    on_reading(lambda path: None)
    assert ward.score() == 0
    assert ward.statuses()["1.png"] == "ok"


def test_a_passing_failure_does_not_erase_the_score_of_an_unchanged_file(ward, on_reading):
    ward.score()
    before = ward.rows()
    on_reading(io_error)
    assert ward.score("--heatmaps", "maps") == 1
    assert ward.rows()["1.png"] == before["1.png"]


def test_a_file_that_is_renamed_during_the_run_gets_only_its_new_row(ward, on_reading):
    on_reading(lambda path: path.rename(path.with_name("final.png")))
    assert [ward.score(), ward.score()] == [0, 0]
    assert set(ward.rows()) == {"0.png", "final.png", "2.png"}


def test_a_crashing_file_fails_alone_is_tried_three_times_and_raises_one_alarm(ward, on_reading):
    def crash(path):
        with (ward.root / "tries").open("a") as tries:
            tries.write("x")
        os.kill(os.getpid(), signal.SIGKILL)

    on_reading(crash)
    assert [ward.score() for _ in range(5)] == [1, 0, 0, 0, 0]
    assert (ward.root / "tries").read_text() == "xxx"
    assert ward.statuses() == {"0.png": "ok", "1.png": "failed", "2.png": "ok"}


def test_a_hanging_file_fails_alone(ward, on_reading):
    on_reading(lambda path: time.sleep(600))
    assert ward.score("--timeout", 2) == 1
    assert ward.statuses() == {"0.png": "ok", "1.png": "failed", "2.png": "ok"}
    assert "longer than 2 s" in ward.rows()["1.png"]["message"]


def test_ctrl_c_leaves_the_finished_rows_in_the_output(ward, monkeypatch):
    record = Run._record

    def interrupt(run, source, film):
        if source.path.endswith("2.png"):
            raise KeyboardInterrupt
        return record(run, source, film)

    monkeypatch.setattr(Run, "_record", interrupt)
    assert ward.score("--workers", 1) == 130
    assert set(ward.rows()) == {"0.png", "1.png"}


def test_the_python_api_and_the_gpu_arrangement_give_the_rows_of_the_command(ward):
    ward.score()
    model = Model(ward.model)
    assert model.score(ward.files[0]).probabilities["Mass"] == float(ward.rows()["0.png"]["Mass"])
    for model.on_gpu in (False, True):
        output = ward.root / f"{model.on_gpu}.csv"
        summary = score_files(model, ward.inbox, output)
        assert (summary.counts, summary.exit_code) == ({"ok": 3}, 0)
        assert ward.timeless_rows(output) == ward.timeless_rows()


def test_a_spawned_worker_refuses_a_model_that_was_replaced(ward):
    sent = pickle.dumps(Model(ward.model))
    assert pickle.loads(sent).score(ward.files[0]).status == "ok"
    write_tiny_model(ward.model, LABELS, seed=1)
    with pytest.raises(SiaugError, match="replaced"):
        pickle.loads(sent)
