"""One writer at a time. The lock dies with its process, so a kill leaves nothing to clean up."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from monai_siaug.errors import SiaugError


class Busy(SiaugError):
    pass


@contextmanager
def sole_writer(target: Path, wait: bool = False) -> Iterator[None]:
    # Beside the target, not in it: DVC deletes an output folder before it runs the stage.
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise Busy(f"Another run is writing {target}. Wait for it or stop it.") from None
        print(f"Waiting for another run that is writing {target}.", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
