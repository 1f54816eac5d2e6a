"""Whether a file exists, for callers that would otherwise start afresh without it."""

from pathlib import Path


def is_there(path: Path) -> bool:
    """`Path.exists` also says no when it is not allowed to look, or the drive fails. This raises then."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True
