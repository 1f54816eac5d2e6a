import errno
from pathlib import Path

import pytest
from ignite.engine import Events

from monai_siaug.errors import SiaugError
from monai_siaug.training import jobs, trainer
from tests.splits.builders import make_splits
from tests.training.runs import TINY, same, terminate_at, train, weights

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.mark.parametrize(
    ("bundle", "overrides", "step"),
    [
        ("pretrain", {"method": "simsiam"}, 4),
        ("pretrain", {"method": "simclr"}, 1),
        ("pretrain", {"method": "dino_local"}, 7),
        ("finetune", {"start": "scratch"}, 5),
    ],
)
def test_a_terminated_run_carries_on_bit_for_bit(bundle, overrides, step):
    logged = TINY.changed(runtime={"loggers": ["dvclive", "tensorboard"]})
    train(bundle, "unbroken", logged, **overrides)
    terminate_at(step, bundle, "broken", logged, **overrides)
    assert train(bundle, "broken", logged, **overrides) == list(range(step + 1, 9))
    assert same(weights("broken"), weights("unbroken"))
    for log in ("history.csv", "dvclive/plots/metrics/loss.tsv"):
        assert Path("broken", log).read_text() == Path("unbroken", log).read_text()
    assert list(Path("broken/tensorboard").iterdir())


def test_only_the_same_settings_and_data_resume(workspace):
    def steps_done(settings=TINY, **overrides):
        engine = jobs.workflow("pretrain", settings, output_dir="run", **overrides).trainer
        return engine.checkpoints.restore(engine.parts, 16)[0]

    terminate_at(1, "pretrain", "run")
    assert steps_done(TINY.changed(runtime={"pixels": "resident", "checkpoint_seconds": 5})) == 1
    assert steps_done(TINY.changed(seed=1)) == 0
    assert steps_done(TINY.changed(runtime={"precision": "float32"})) == 0
    assert steps_done(TINY.changed(pretrain={"views": {"distortion": 0.6}})) == 0
    assert steps_done(**{"network::bottleneck": 16}) == 0
    terminate_at(1, "pretrain", "run", TINY.changed(pretrain={"epochs": 3}))
    assert steps_done() == 1
    make_splits(workspace / "other", count=66)
    assert steps_done(dataset_dir="other") == 0


def test_a_finished_run_is_written_again_without_training_until_the_code_changes(monkeypatch):
    short = TINY.changed(finetune={"epochs": 1})
    train("finetune", "run", short, start="scratch")
    first = weights("run")
    Path("run/model.pt").unlink()
    assert train("finetune", "run", short, start="scratch") == []
    assert same(weights("run"), first)
    monkeypatch.setattr(trainer, "code_hash", lambda _: "edited")
    assert train("finetune", "run", short, start="scratch") == [1, 2, 3, 4]


def test_a_full_disk_leaves_the_last_checkpoint_whole(monkeypatch):
    write_bytes = Path.write_bytes

    def run_out_of_room(path, content):
        write_bytes(path, content[:1000])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk:
        job = jobs.workflow("pretrain", TINY.changed(runtime={"checkpoint_seconds": 0}), output_dir="run")
        job.trainer.add_event_handler(
            Events.ITERATION_STARTED(once=2), lambda: disk.setattr(Path, "write_bytes", run_out_of_room)
        )
        with pytest.raises(SiaugError, match="No space left"):
            job.trainer.run()
    assert len(list(Path(".checkpoints/run").iterdir())) == 1
    assert train("pretrain", "run")[0] == 2


@pytest.mark.parametrize(
    "damage", [lambda whole: whole[:5000], lambda whole: whole[:5000] + bytes(999) + whole[5999:]]
)
def test_a_damaged_checkpoint_costs_only_time(damage):
    short = TINY.changed(finetune={"epochs": 1})
    train("finetune", "run", short, start="scratch")
    first, finished = weights("run"), Path(".checkpoints/run/finished.pt")
    finished.write_bytes(damage(finished.read_bytes()))
    assert train("finetune", "run", short, start="scratch") == [1, 2, 3, 4]
    assert same(weights("run"), first)
