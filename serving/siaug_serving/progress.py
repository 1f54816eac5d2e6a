"""A progress bar on a terminal, and one plain line a minute in a log."""

import sys

from tqdm import tqdm


class _LogLines(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:  # and not the blanks that wipe a bar
            print(self, file=sys.stderr, flush=True)


def progress(task: str, total: int | None = None, unit: str = "files") -> tqdm:
    kind, pause, width = (tqdm, 0.5, None) if sys.stderr.isatty() else (_LogLines, 60, 0)
    return kind(
        desc=task,
        total=total,
        unit=f" {unit}",
        delay=pause,
        mininterval=pause,
        miniters=1,
        ncols=width,
        leave=False,
    )
