import pytest
from torch.nn import functional as F

from monai_siaug.methods import simsiam
from monai_siaug.training import jobs
from monai_siaug.training.trainer import RunFailed
from tests.training.runs import TINY, train

pytestmark = pytest.mark.usefixtures("workspace")

# The usual threshold, looked at on every step, and a small head, to keep the runs short.
WATCHFUL = {"train::handlers::0::every": 1, "network::width": 64, "network::bottleneck": 16}
LONGER = TINY.changed(pretrain={"epochs": 20, "optimiser": "adamw", "learning_rate": 0.003, "probes": 0})


def test_a_healthy_run_trips_nothing():
    assert len(train("pretrain", "run", LONGER, **WATCHFUL)) == 80


def test_removing_the_stop_gradient_trips_the_collapse_alarm(monkeypatch):
    monkeypatch.setattr(
        simsiam, "negative_cosine", lambda p, z: -F.cosine_similarity(p.float(), z.float()).mean()
    )
    with pytest.raises(RunFailed, match="collapsed"):
        jobs.run("pretrain", LONGER, **WATCHFUL)


def test_a_non_finite_loss_stops_the_run_and_is_never_saved(workspace):
    with pytest.raises(RunFailed, match=r"Lower finetune\.learning_rate"):
        jobs.run("finetune", TINY.changed(finetune={"learning_rate": 1e30}), start="scratch")
    assert not list(workspace.rglob("*.pt"))
