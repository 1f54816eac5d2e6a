"""Checks that need a GPU: pytest tests/training/test_gpu.py"""

import gc

import pytest
import torch

from monai_siaug.errors import SiaugError
from monai_siaug.training import jobs
from monai_siaug.training import step as update
from tests.training.runs import TINY, same, terminate_at, torchrun, train, weights

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.usefixtures("workspace"),
]
JOBS = [("pretrain", {"method": method}) for method in ("simsiam", "simclr", "moco", "dino_local")]


@pytest.mark.parametrize(("bundle", "overrides"), [*JOBS, ("finetune", {"start": "scratch"})])
def test_graph_streaming_and_resuming_all_equal_the_plain_run(bundle, overrides, monkeypatch):
    train(bundle, "graph", **overrides)
    train(bundle, "streamed", TINY.changed(runtime={"pixels": "stream"}), **overrides)
    terminate_at(3, bundle, "resumed", **overrides)
    assert train(bundle, "resumed", **overrides) == [4, 5, 6, 7, 8]
    monkeypatch.setattr(update, "STEPS_BEFORE_CAPTURE", 100)
    train(bundle, "eager", **overrides)
    assert [same(weights("eager"), weights(run)) for run in ("graph", "streamed", "resumed")] == [True] * 3


def test_distilling_in_a_graph_equals_the_plain_run(monkeypatch):
    settings = TINY.changed(distil={"epochs": 2})
    for teacher in settings.teachers():
        train("finetune", teacher.folder, start="scratch")
    train("finetune", "graph", settings, overlay="distil")
    monkeypatch.setattr(update, "STEPS_BEFORE_CAPTURE", 100)
    train("finetune", "eager", settings, overlay="distil")
    assert same(weights("eager"), weights("graph"))


def test_running_out_of_memory_names_the_setting():
    gc.collect()
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 2**30
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(SiaugError, match=r"pretrain\.batch_size"):
            jobs.run("pretrain", TINY.changed(pretrain={"batch_size": 64, "views": {"size": 1024}}))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_nccl_trains_on_every_gpu():
    launched = torchrun("--standalone", "--nproc-per-node=gpu", "-m", "tests.training.rank_program", "train")
    output = launched.communicate()[0]
    assert launched.returncode == 0, output
    assert "nccl" in output
    assert all(tensor.isfinite().all() for tensor in weights("finetune").values())
