"""From the files and folders that the user names to a list in which each file stands once."""

import codecs
import errno
import hashlib
import os
import stat
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from monai_siaug.errors import SiaugError
from siaug_serving.heatmaps import HEATMAP_SUFFIX
from siaug_serving.progress import progress

# What file systems and storage boxes add by themselves: unreadable, or full of copies and thumbnails.
SYSTEM_FOLDERS = {"lost+found", "System Volume Information", "$RECYCLE.BIN", "@eaDir", "#recycle"}


@dataclass(frozen=True, slots=True)
class InputFile:
    path: str  # absolute; a link to a file keeps its own name
    real_path: str  # the same for every spelling
    stamp: str  # changes whenever the file does; empty if the file could not be reached
    skip: str = ""  # why it is not even opened
    named: bool = True  # by the user, and not merely found in a folder


def stamp_of(facts: os.stat_result) -> str:
    # The change time gives away a replacement that kept the size and the modification time.
    return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"


def printable(path: str) -> str:
    """Valid Unicode for any file name: a byte that is not UTF-8 becomes \\xNN."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def split_list(data: bytes) -> list[str]:
    """The paths in a list with one on each line, or with NULs between them as from `find -print0`."""
    names = data.split(b"\0") if b"\0" in data else data.removeprefix(codecs.BOM_UTF8).splitlines()
    return [os.fsdecode(name) for name in names if name.strip()]


class Listing:
    """Every file under the inputs that belongs to this shard. Links are followed, each target once."""

    def __init__(
        self, inputs: Iterable[str | Path], ignored: Collection[Path] = (), shard: tuple[int, int] = (1, 1)
    ) -> None:
        if not 1 <= shard[0] <= shard[1]:
            raise SiaugError(f"There is no shard {shard[0]}/{shard[1]}: i/n counts from 1/n to n/n.")
        self.files: list[InputFile] = []
        self.empty_folders: list[str] = []
        self.unreadable_folders: list[str] = []
        self.hidden_folders = 0
        self.found_any = False
        self._ignored = {str(path) for path in ignored}
        self._seen: set[str] = set()
        self._shard = shard
        with progress("Listing") as self._bar:
            for name in inputs:
                self._add_input(Path(name))

    def _add_input(self, given: Path) -> None:
        if os.path.isdir(given):  # noqa: PTH112 (Path.is_dir raises on a folder that we may not enter)
            found = self._walk(os.path.realpath(given))
            if not found:
                self.empty_folders.append(str(given))
        else:
            path = str(Path(os.path.realpath(given.parent), given.name))
            found = self._add_file(path, os.path.realpath(path), given.name, named=True)
        self.found_any |= found

    def _walk(self, root: str) -> bool:
        found = False
        entered = set()
        # Links wait at the back, so that a file that is here under its own name gets that name.
        waiting = deque([(root, "")])
        while waiting:
            path, relative = waiting.popleft()
            real_path = os.path.realpath(path)
            if not os.path.isdir(real_path):  # noqa: PTH112
                found |= self._add_file(path, real_path, relative)
            elif relative and _hidden(path):
                self.hidden_folders += 1
            elif real_path not in entered and not (relative and Path(root).is_relative_to(real_path)):
                entered.add(real_path)  # and a link that leads up out of the input is a loop as well
                for entry in self._entries(real_path):
                    below = f"{relative}/{entry.name}"
                    if entry.is_symlink():
                        waiting.append((entry.path, below))
                    elif entry.is_dir():
                        waiting.appendleft((entry.path, below))
                    else:
                        found |= self._add_file(entry.path, entry.path, below)
        return found

    def _entries(self, folder: str) -> list[os.DirEntry]:
        try:
            return sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            self.unreadable_folders.append(f"{printable(folder)}: {error.strerror}")
            return []

    def _add_file(self, path: str, real_path: str, shard_name: str, named: bool = False) -> bool:
        """Whether this counts as input, in any shard."""
        if real_path in self._ignored or path.endswith(HEATMAP_SUFFIX):
            return False
        if not named and _hidden(path):  # such as rsync's half-made copies, and ._ files from a Mac
            real_path, stamp, skip = path, "hidden", "a hidden file"
        else:
            stamp, skip = _inspect(path)
        if real_path not in self._seen:
            self._seen.add(real_path)
            self._bar.update()
            if self._in_shard(shard_name):
                self.files.append(InputFile(path, real_path, stamp, skip, named))
        return bool(stamp) and not skip

    def _in_shard(self, name: str) -> bool:
        # The name leaves out the input folder, which machines mount in different places.
        index, count = self._shard
        return count == 1 or int(hashlib.sha256(os.fsencode(name)).hexdigest(), 16) % count == index - 1


def _hidden(path: str) -> bool:
    name = path.rpartition(os.sep)[2]
    return name.startswith(".") or name in SYSTEM_FOLDERS


def _inspect(path: str) -> tuple[str, str]:
    try:
        facts = os.stat(path)  # noqa: PTH116 (pathlib doubles the cost of a run with nothing new)
    except OSError as error:
        return ("loop", "a link to itself") if error.errno == errno.ELOOP else ("", "")
    return (stamp_of(facts), "") if stat.S_ISREG(facts.st_mode) else ("special", "not a regular file")
