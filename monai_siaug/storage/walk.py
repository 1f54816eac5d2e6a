"""The one folder walker, so that training and scoring find the same files."""

import errno
import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from monai_siaug.storage import archives

HEATMAP_SUFFIX = ".heatmap.png"
# What file systems and storage boxes add by themselves: unreadable, or full of copies and thumbnails.
SYSTEM_FOLDERS = frozenset({
    "lost+found", "system volume information", "$recycle.bin", "recycler", "__macosx", "network trash folder",
    "@eadir", "#recycle", "#snapshot", "@tmp", "@recycle", "@recently-snapshot", "@__thumb", "~snapshot",
    "dfsrprivate",
})  # fmt: skip
HIDDEN = "a hidden file"


class Found(NamedTuple):
    name: str  # below the folder that was walked, with "/" between its parts
    path: str  # absolute, with links to folders resolved; a link to a file keeps its own name
    real_path: str  # the same for every spelling
    size: int = 0
    modified: int = 0  # ns. A file in an archive has the archive's times
    changed: int = 0  # ns, and 0 if the file could not be reached: opening it will say why
    skip: str = ""  # why it should not even be opened


class Walk:
    """Lists files, and remembers the folders that it left out. Nothing in `ignored` is listed or entered."""

    def __init__(self, ignored: Iterable[str | Path] = ()) -> None:
        self.unreadable_folders: list[tuple[str, str]] = []  # path and cause
        self.hidden_folders = 0
        self._ignored = {os.path.realpath(path) for path in ignored}

    def files(self, given: str | Path) -> Iterator[Found]:
        """The files below a folder or in an archive, or else the file itself, even if it is hidden."""
        given = Path(given)
        if os.path.isdir(given):  # noqa: PTH112 (Path.is_dir raises on a folder that we may not enter)
            return self._below(os.path.realpath(given))
        path = str(Path(os.path.realpath(given.parent), given.name))
        return self._file(given.name, path, os.path.realpath(path))

    def _below(self, root: str) -> Iterator[Found]:
        entered = set()
        # Links wait at the back, so that a folder that is here under its own name gets that name.
        waiting = deque([("", root)])
        while waiting:
            name, path = waiting.popleft()
            real_path = os.path.realpath(path)
            if not os.path.isdir(real_path):  # noqa: PTH112
                yield from self._file(name, path, real_path, _hidden(name))
            elif name and _hidden(name):
                self.hidden_folders += 1
            elif name and (real_path in self._ignored or Path(root).is_relative_to(real_path)):
                continue  # a link that leads up out of the folder is a loop as well
            elif real_path not in entered:
                entered.add(real_path)
                for entry in self._entries(real_path):
                    below = f"{name}/{entry.name}" if name else entry.name
                    if entry.is_symlink():
                        waiting.append((below, entry.path))
                    elif entry.is_dir():
                        waiting.appendleft((below, entry.path))
                    else:
                        yield from self._file(below, entry.path, entry.path, _hidden(entry.name))

    def _entries(self, folder: str) -> list[os.DirEntry]:
        try:
            return sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            self.unreadable_folders.append((folder, error.strerror or str(error)))
            return []

    def _file(self, name: str, path: str, real_path: str, hidden: bool = False) -> Iterator[Found]:
        if real_path in self._ignored or name.endswith(HEATMAP_SUFFIX):
            return
        if hidden:  # such as rsync's half-made copies, and ._ files from a Mac
            yield Found(name, path, path, skip=HIDDEN)
            return
        found = _inspect(name, path, real_path)
        if archives.is_archive(name) and not found.skip:
            # An archive that cannot be listed stands for itself, and reading it says what is wrong.
            with suppress(archives.BadArchive, OSError):
                yield from _members(found)
                return
        yield found


def look_up(path: str | Path) -> Found:
    """One file as it is now, which may lie in an archive."""
    return _inspect(Path(path).name, str(path), os.path.realpath(path))


def _inspect(name: str, path: str, real_path: str) -> Found:
    try:
        try:
            facts = os.stat(path)  # noqa: PTH116 (pathlib doubles the cost of a run with nothing new)
            size = facts.st_size
        except NotADirectoryError:
            if not (member := archives.locate(Path(path))):
                raise
            facts, size = member[0].stat(), member[1].file_size
    except (OSError, archives.BadArchive) as error:
        loop = isinstance(error, OSError) and error.errno == errno.ELOOP
        return Found(name, path, real_path, skip="a link to itself" if loop else "")
    if not stat.S_ISREG(facts.st_mode):
        return Found(name, path, real_path, skip="not a regular file")
    return Found(name, path, real_path, size, facts.st_mtime_ns, facts.st_ctime_ns)


def _members(archive: Found) -> Iterator[Found]:
    for name, entry in sorted(archives.members(Path(archive.path)).items()):
        if not any(map(_hidden, name.split("/"))) and not name.endswith(HEATMAP_SUFFIX):
            yield archive._replace(
                name=f"{archive.name}/{name}",
                path=f"{archive.path}/{name}",
                real_path=f"{archive.real_path}/{name}",
                size=entry.file_size,
            )


def _hidden(name: str) -> bool:
    name = name.rpartition("/")[2]
    return name.startswith((".", "~$")) or name.lower() in SYSTEM_FOLDERS
