"""One writer at a time. The lock dies with its process, so a kill leaves nothing to clean up."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from monai_siaug.errors import SiaugError


@contextmanager
def sole_writer(target: Path) -> Iterator[None]:
    # Beside the target, not in it: DVC deletes an output folder before it runs the stage.
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise SiaugError(f"Another run is writing {target}. Wait for it or stop it, then try again.") from None
    try:
        yield
    finally:
        lock.release()
