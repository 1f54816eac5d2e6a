"""Work on all cores where one bad item, which crashes or hangs a native decoder, fails alone.

The standard pools lose every pending item when a process dies, and cannot stop one that hangs.
"""

import ctypes
import math
import multiprocessing
import os
import pickle
import signal
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from monai_siaug.errors import SiaugError

# Python's default, a fork server, would load everything again, and be the parent that workers die with.
START = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
PR_SET_PDEATHSIG = 1  # from <linux/prctl.h>
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # "<quota or max> <period>" inside a container


@dataclass(frozen=True)
class WorkerLost:
    """Takes the place of the result of an item whose process died or ran out of time."""

    reason: str


def usable_cores() -> int:
    """The cores that taskset, a batch system or a container leaves to this process."""
    cores = os.process_cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, CPU_QUOTA.read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def map_isolated[Item, Result](
    make_function: Callable[[], Callable[[Item], Result]],
    items: Iterable[Item],
    *,
    processes: int | None = None,
    timeout: float = 120,
) -> Generator[tuple[Item, Result | WorkerLost]]:
    """Yield each item with its result, in any order. An exception in a worker is raised here.

    Each process calls `make_function` once, which is not timed. Linux forks, so that processes share what
    the caller has loaded; elsewhere `make_function` must be picklable.
    """
    limit = processes or usable_cores()
    waiting = iter(items)
    workers: list[_Worker] = []
    finished: list[tuple[Item, Result | WorkerLost]] = []
    try:
        while True:
            # Hand out work before yielding, so that no core waits for the caller.
            while sum(worker.busy for worker in workers) < limit:
                try:
                    item = next(waiting)
                except StopIteration:
                    break
                if all(worker.busy for worker in workers):
                    workers.append(_Worker(make_function, timeout))
                next(worker for worker in workers if not worker.busy).assign(item)
            yield from finished
            busy = [worker for worker in workers if worker.busy]
            if not busy:
                return
            patience = min(worker.deadline for worker in busy) - time.monotonic()
            ready = wait([worker.pipe for worker in busy], min(max(patience, 0), 60))
            finished = [pair for worker in busy if (pair := worker.collect(worker.pipe in ready))]
            workers = [worker for worker in workers if not worker.pipe.closed]
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    """A process with at most one item, so that a death has exactly one suspect."""

    def __init__(self, make_function: Callable[[], Callable], timeout: float) -> None:
        self.pipe, far_end = multiprocessing.Pipe()
        self.process = START.Process(target=_serve, args=(make_function, far_end), daemon=True)
        self.process.start()
        far_end.close()
        self.timeout = timeout
        self.deadline = math.inf
        self.started = self.busy = False

    def assign(self, item: Any) -> None:
        self.item, self.busy = item, True
        if self.started:
            self.deadline = time.monotonic() + self.timeout
            with suppress(ConnectionError):  # collect() finds the death
                self.pipe.send(item)

    def collect(self, readable: bool) -> tuple[Any, Any] | None:
        if not readable:
            if time.monotonic() < self.deadline:
                return None
            self.stop()
            return self.item, WorkerLost(f"took longer than {self.timeout:g} s")
        try:
            result, error = self.pipe.recv()
        except EOFError, OSError:
            self.process.join(1)
            code = self.process.exitcode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            self.stop()
            if not self.started:
                raise SiaugError(f"A worker process died as it started ({cause}).") from None
            return self.item, WorkerLost(f"crashed its process ({cause})")
        if error:
            raise error
        if not self.started:
            self.started = True
            self.assign(self.item)
            return None
        self.busy = False
        return self.item, result

    def stop(self) -> None:
        self.process.kill()
        self.process.join(5)  # a process stuck in the kernel on a dead mount may never end
        self.pipe.close()


def _serve(make_function: Callable[[], Callable], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent stops us
    _die_with_parent()
    try:
        function = make_function()
        result = None  # the first message only says that we are ready
        while True:
            pipe.send((result, None))
            result = function(pipe.recv())
    except Exception as error:
        with suppress(ConnectionError):
            pipe.send((None, _portable(error)))


def _die_with_parent() -> None:
    """Elsewhere than on Linux, the closed pipe ends a worker."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        parent = multiprocessing.parent_process()
        if parent and parent.pid != os.getppid():  # `is_alive` watches a pipe that siblings hold open
            os._exit(1)


def _portable(error: Exception) -> Exception:
    trace = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    error.add_note(f"In a worker process:\n{trace}")
    return error
