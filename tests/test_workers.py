import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from monai_siaug import workers
from monai_siaug.errors import SiaugError
from monai_siaug.workers import WorkerLost, map_isolated, usable_cores


class UnpicklableError(Exception):
    def __init__(self, first, second):
        super().__init__(first + second)


def act(item):
    if item == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if item == "hang":
        time.sleep(600)
    if item == "raise":
        raise KeyError("from the worker")
    if item == "odd":
        raise UnpicklableError("from the ", "worker")
    return item * 2


def make_act():
    return act


def make_slowly():
    time.sleep(1.2)
    return act


def test_a_crash_and_a_hang_lose_only_their_own_items():
    results = list(map_isolated(make_act, [1, "crash", 2, "hang", *range(3, 30)], processes=2, timeout=2))
    lost = {item: result.reason for item, result in results if isinstance(result, WorkerLost)}
    assert lost == {"crash": "crashed its process (Killed)", "hang": "took longer than 2 s"}
    assert sorted(pair for pair in results if pair[0] not in lost) == [(n, 2 * n) for n in range(1, 30)]


def test_neither_a_slow_start_nor_a_slow_caller_counts_as_a_hang():
    for item, result in map_isolated(make_slowly, [1, 2], processes=1, timeout=1):
        assert result == 2 * item
        time.sleep(1.1 * (item == 1))


@pytest.mark.parametrize(("item", "kind"), [("raise", KeyError), ("odd", RuntimeError)])
def test_an_exception_reaches_the_caller(item, kind):
    with pytest.raises(kind, match="from the worker"):
        list(map_isolated(make_act, [1, item]))
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(("item", "kind"), [("raise", KeyError), ("crash", SiaugError)])
def test_a_failed_start_is_not_blamed_on_an_item(item, kind):
    with pytest.raises(kind):
        list(map_isolated(partial(act, item), [1]))


def test_items_are_taken_lazily_and_leaving_early_stops_the_workers():
    items = itertools.count()
    results = map_isolated(make_act, items, processes=2)
    next(results)
    results.close()
    assert next(items) <= 4
    assert not multiprocessing.active_children()


def test_a_busy_worker_dies_with_its_parent():
    script = """
import os, time
from monai_siaug.workers import map_isolated
def hang(item):
    print(os.getpid(), flush=True)
    time.sleep(60)
list(map_isolated(lambda: hang, [1]))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert psutil.Process(int(parent.stdout.readline())).ppid() == parent.pid
        parent.kill()
        parent.communicate(timeout=30)  # returns only when the worker has let go of the pipe as well


def test_a_container_quota_limits_the_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8))
    workers.CPU_QUOTA.write_text("max 100000\n")
    assert usable_cores() == 8
    workers.CPU_QUOTA.write_text("250000 100000\n")
    assert usable_cores() == 3


def test_a_worker_ends_even_if_its_parent_was_killed_while_it_started():
    program = """
import os, signal, time
from monai_siaug import workers

def late(real=workers._die_with_parent):
    time.sleep(delay)
    real()

def items():
    global delay
    for delay in (0.2, 0.6):  # the second worker holds the first one's pipes open
        yield delay
    os.kill(os.getpid(), signal.SIGKILL)

workers._die_with_parent = late
list(workers.map_isolated(lambda: abs, items(), processes=3))
"""
    # The output ends only when every worker has closed it.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=10)
    assert done.returncode == -signal.SIGKILL
