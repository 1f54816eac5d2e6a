"""A progress bar on a terminal, and one update a minute in a log."""

import sys

from tqdm import tqdm


def progress(task: str, total: int | None = None) -> tqdm:
    pause = 0.5 if sys.stderr.isatty() else 60
    return tqdm(
        desc=task, total=total, unit=" files", delay=pause, mininterval=pause, miniters=1, leave=False
    )
