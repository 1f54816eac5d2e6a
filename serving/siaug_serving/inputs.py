"""From the files, folders and servers that the user names to a list in which each file stands once."""

import codecs
import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from monai_siaug.errors import SiaugError
from monai_siaug.storage.walk import Found, Walk, look_up
from siaug_serving.progress import progress


@dataclass(slots=True)
class InputFile:
    path: str  # absolute; a link to a file keeps its own name
    location: bytes  # the same for every spelling
    stamp: str  # changes whenever the file does; empty if the file could not be reached
    skip: str = ""  # why it is not even opened
    named: bool = True  # by the user, and not merely found in a folder
    study: str = ""  # if that is known without opening it

    def on_disk(self) -> AbstractContextManager[Path]:
        return nullcontext(Path(self.path))

    def present_stamp(self) -> str:
        try:
            facts = os.stat(self.path)  # noqa: PTH116 (look_up takes ten times as long)
        except OSError:  # gone, or in an archive
            return stamp_of(look_up(self.path))
        return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"


def stamp_of(found: Found) -> str:
    # The change time gives away a replacement that kept the size and the modification time.
    return f"{found.size} {found.modified} {found.changed}" if found.changed else found.skip


def size_and_time(stamp: str) -> list[int]:
    """What `chmod` and `mv` leave of a stamp. Empty for a file that has none."""
    return [int(number) for number in stamp.split()[:2]] if stamp[:1].isdigit() else []


def is_address(name: str | Path) -> bool:
    return str(name).lower().startswith(("http://", "https://"))


def printable(path: str) -> str:
    """Valid Unicode for any file name: a byte that is not UTF-8 becomes \\xNN."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def split_list(data: bytes) -> list[str]:
    """The paths in a list with one on each line, or with NULs between them as from `find -print0`."""
    names = data.split(b"\0") if b"\0" in data else data.removeprefix(codecs.BOM_UTF8).splitlines()
    return [os.fsdecode(name) for name in names if name.strip()]


class Listing:
    """Every file under the inputs that belongs to this shard."""

    def __init__(
        self,
        inputs: Iterable[str | Path] = (),
        ignored: Collection[Path] = (),
        shard: tuple[int, int] = (1, 1),
    ) -> None:
        if not 1 <= shard[0] <= shard[1]:
            raise SiaugError(f"There is no shard {shard[0]}/{shard[1]}: i/n counts from 1/n to n/n.")
        self.files: list[InputFile] = []
        self.locations: set[bytes] = set()  # of every shard
        self.empty_folders: list[str] = []
        self.found_any = False
        self.walk = Walk(ignored)
        self._shard = shard
        with progress("Listing") as bar:
            for name in inputs:
                is_folder, found_here = os.path.isdir(name), False  # noqa: PTH112 (Path.is_dir can raise)
                for found in self.walk.files(name):
                    location = os.fsencode(found.real_path)
                    source = InputFile(found.path, location, stamp_of(found), found.skip, not is_folder)
                    # The name leaves out the input folder, which machines mount in different places.
                    self.add(source, f"/{found.name}" if is_folder else found.name)
                    found_here |= bool(found.changed)
                    bar.update()
                self.found_any |= found_here
                if is_folder and not found_here:
                    self.empty_folders.append(str(name))

    def add(self, source: InputFile, shard_name: str) -> None:
        if source.location not in self.locations:
            self.locations.add(source.location)
            index, count = self._shard
            if (
                count == 1
                or int(hashlib.sha256(os.fsencode(shard_name)).hexdigest(), 16) % count == index - 1
            ):
                self.files.append(source)

    def is_vacant(self, location: bytes) -> bool:
        """Whether no file lies there any longer."""
        if location in self.locations:
            return False
        return b"\0" in location or not look_up(os.fsdecode(location)).changed

    @property
    def unreadable_folders(self) -> list[str]:
        return [f"{printable(folder)}: {cause}" for folder, cause in self.walk.unreadable_folders]
