"""Four gloo ranks through the command line, then one."""

import time
from pathlib import Path

import pytest
import torch

from benchmarks.workspace import change_params
from monai_siaug import paths
from monai_siaug.cli.main import main
from monai_siaug.storage.locking import sole_writer
from monai_siaug.training.checkpoints import checkpoint_dir
from tests.conftest import ROOT
from tests.training.runs import same, torchrun, weights

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="test_gpu.py covers GPUs")
OUTPUT = paths.ENCODERS / "simsiam"


def test_all_ranks_wait_for_a_running_job_and_one_rank_then_reuses_their_result(workspace, capsys):
    paths.PARAMS.write_text((ROOT / "params.yaml").read_text())
    # Four ranks round 18 down to 16. This network has a last layer that our features leave unused.
    pretrain = {"epochs": 1, "batch_size": 18, "probes": 0}
    change_params(
        Path(), model={"encoder": "timm:test_efficientnet"}, pretrain=pretrain, runtime={"loggers": []}
    )
    with sole_writer(checkpoint_dir(OUTPUT)):
        job = torchrun("--standalone", "--nproc-per-node=4", "-m", "monai_siaug", "pretrain")
        assert any("Waiting for another run" in line for line in job.stdout)
        time.sleep(1)
        assert job.poll() is None and not OUTPUT.exists()
    output = job.communicate(timeout=200)[0]
    assert job.returncode == 0, output

    on_four = weights(OUTPUT)
    (OUTPUT / "encoder.pt").unlink()
    assert main(["pretrain"]) == 0
    assert "is trained already" in capsys.readouterr().out
    assert same(weights(OUTPUT), on_four)
