"""Two gloo processes, started by two torchrun agents as if on two nodes."""

import shutil
import socket

import pytest
import torch

from tests.conftest import ROOT
from tests.splits.builders import make_splits
from tests.training import rank_program
from tests.training.runs import same, torchrun, weights

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="test_gpu.py covers GPUs")


@pytest.fixture(scope="module")
def two_nodes(tmp_path_factory):
    """Each rank's findings, and how the agents ended after rank 1 died in a last job."""
    folder = tmp_path_factory.mktemp("nodes")
    shutil.copytree(ROOT / "bundles", folder / "bundles")
    make_splits(folder / "data", count=65)
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = ["--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        program = ["-m", "tests.training.rank_program", "one_step", "train", "die"]
        agents = [torchrun(*meeting, f"--node-rank={node}", *program) for node in range(2)]
        outputs = [agent.communicate(timeout=400)[0] for agent in agents]
        assert (folder / "rank-1.pt").exists(), outputs
        yield [torch.load(f"rank-{rank}.pt") for rank in range(2)], [agent.returncode for agent in agents]


def test_gradients_queue_and_centre_equal_one_process_on_the_global_batch(two_nodes):
    alone = rank_program.one_step()
    for rank in two_nodes[0]:
        torch.testing.assert_close(rank["one_step"], alone, atol=1e-5, rtol=1e-3)


def test_ranks_end_with_identical_weights_from_disjoint_shares(two_nodes):
    first, second = (rank["train"] for rank in two_nodes[0])
    assert same(first["pretrain"], second["pretrain"])
    assert same(first["finetune"], second["finetune"])
    assert same(first["distil"], second["distil"])
    assert (len(first["share"]), len({*first["share"], *second["share"]})) == (33, 65)


def test_scores_on_a_set_of_odd_size_equal_one_process(two_nodes):
    alone = rank_program.logits()
    assert len(alone) == 65
    for rank in two_nodes[0]:
        torch.testing.assert_close(rank["train"]["logits"], alone, atol=1e-4, rtol=0)


def test_a_terminated_job_resumes_exactly(two_nodes):
    assert same(weights("pretrain"), weights("unbroken"))


def test_a_dead_rank_fails_both_nodes(two_nodes):
    assert two_nodes[1] == [1, 1]
