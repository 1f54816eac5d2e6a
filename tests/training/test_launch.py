import os
import socket
import sys

import psutil
import pytest
import torch

from monai_siaug.cli.main import main
from monai_siaug.errors import SiaugError
from monai_siaug.params import Training
from monai_siaug.training import launch
from monai_siaug.training.gpu_support import gpu_problem
from monai_siaug.training.network_interface import interface_towards


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)


def test_eight_gpus_are_shared_with_a_useful_batch_each():
    settings = Training.checked({"pretrain": {"methods": ["simsiam", "simclr"]}})
    jobs = [*settings.pretrainings(), *settings.teachers()]
    assert [launch.gpus_for(job, settings, 8) for job in jobs] == [4, 4, 1, 1, 1, 1]


def test_tasks_run_side_by_side_on_their_own_gpus_and_a_failure_stops_the_rest(tmp_path, monkeypatch):
    # Task a ends only once b has started, which it never would if they took turns.
    script = f"""cd {tmp_path}; echo $CUDA_VISIBLE_DEVICES > $3
    case $3 in a) timeout 20 sh -c 'until [ -e b ]; do sleep 0.05; done';;
    bad) exit 2;; long) exec sleep 600;; esac"""
    monkeypatch.setattr(sys, "executable", program(tmp_path, "python", script))
    launch.side_by_side(
        [launch.Task([name], gpus) for name, gpus in {"a": 2, "b": 1, "c": 3}.items()], [*"456"]
    )
    given = [sorted((tmp_path / name).read_text().strip().split(",")) for name in "abc"]
    assert given == [["4", "5"], ["6"], ["4", "5", "6"]]
    with pytest.raises(SiaugError, match="siaug bad"):
        launch.side_by_side([launch.Task([name], 1) for name in ("long", "bad", "never")], [*"01"])
    assert not (tmp_path / "never").exists()


@pytest.mark.skipif(not str(torch.version.cuda).startswith("13"), reason="for the tested build of torch")
@pytest.mark.parametrize(
    ("card", "message"),
    [
        ("Tesla V100-SXM2-32GB, 7.0, 580.65.06", "capability is 7.0"),
        ("NVIDIA A100, 8.0, 535.104.05", "driver 535"),
    ],
)
def test_init_names_an_unusable_card_and_the_build_that_works(
    tmp_path, monkeypatch, capsys, request, card, message
):
    program(tmp_path, "nvidia-smi", f"echo '{card}'")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    gpu_problem.cache_clear()
    request.addfinalizer(gpu_problem.cache_clear)
    assert main(["init", str(tmp_path / "w"), "--images", str(tmp_path)]) == 2
    error = capsys.readouterr().err
    assert message in error and "cu126" in error and not (tmp_path / "w").exists()


def test_gloo_gets_the_interface_that_leads_to_the_first_node():
    for name, addresses in psutil.net_if_addrs().items():
        for own in (each.address for each in addresses if each.family == socket.AF_INET):
            assert interface_towards(own) == name
