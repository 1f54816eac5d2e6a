"""Where reports go: the interface, and a folder."""

from abc import ABC, abstractmethod
from pathlib import Path

from monai_siaug.errors import SiaugError
from monai_siaug.storage.atomic import replacing

DUPLICATE = 0x0111  # the status with which a server says that it has this very object already


class Refused(SiaugError):
    """One object was not taken. The next may be."""


class Sink(ABC):
    name: str  # under which the ledger keeps what was delivered
    shares_work = False  # whether several processes may deliver at once

    @abstractmethod
    def store(self, file_name: str, content: bytes) -> None:
        """Returns only once the object is there. Raises Refused, or OSError if nothing can be stored now."""

    def close(self) -> None:  # noqa: B027 (most have nothing to close)
        pass


class Folder(Sink):
    shares_work = True

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).resolve()
        if self.folder.exists() and not self.folder.is_dir():
            raise SiaugError(f"Reports go into a folder, and {folder} is a file.")
        self.name = ascii(str(self.folder))[1:-1]

    def store(self, file_name: str, content: bytes) -> None:
        with replacing(self.folder / file_name) as scratch:
            scratch.write_bytes(content)
