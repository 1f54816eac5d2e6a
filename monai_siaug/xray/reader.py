"""Reading any supported file. Whatever its content, the only failures are our two exceptions."""

import errno
import io
import logging
import os
import shutil
import stat
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipInfo

import numpy as np

from monai_siaug.storage import archives
from monai_siaug.xray.bitmaps import load_bitmap
from monai_siaug.xray.dicom import load_dicom
from monai_siaug.xray.dicom_file import open_dicom
from monai_siaug.xray.errors import Mask, NotAnImage, UnreadableImage
from monai_siaug.xray.formats import SNIFFED_BYTES, recognise
from monai_siaug.xray.header import Header
from monai_siaug.xray.image import Xray, apply_modality_lut, apply_polarity, apply_voi
from monai_siaug.xray.limits import check_bytes
from monai_siaug.xray.version import PIXEL_PIPELINE, check_pipeline


class ImageFile:
    """An open file whose header has been read. Its pixels can be decoded once."""

    def __init__(self, stream: BinaryIO, kind: str) -> None:
        self._stream, self._kind = stream, kind
        self._dicom = open_dicom(stream) if kind == "DICOM" else None
        self.header = self._dicom.header if self._dicom else Header()

    def stored(self, pipeline: int, size: int | None) -> Xray:
        if self._dicom:
            return load_dicom(self._dicom, pipeline, size)
        return load_bitmap(self._stream, self._kind)

    def picture(self, size: int, pipeline: int) -> np.ndarray:
        xray = _displayed(self.stored(pipeline, size))
        if xray.is_mask:
            raise Mask("not a film for reading (a mask or drawing of a few flat greys)")
        return xray.picture(size)


def read_picture(
    path: str | os.PathLike[str], size: int, pipeline: int = PIXEL_PIPELINE
) -> tuple[np.ndarray, Header]:
    """uint8 [size, size]: what a model that was trained on this version of the pixel pipeline must see."""
    check_pipeline(pipeline)
    with opened(Path(path)) as content:
        file = ImageFile(*content)
        return file.picture(size, pipeline), file.header


def read_xray(path: str | os.PathLike[str]) -> Xray:
    """Raises NotAnImage or UnreadableImage for the content, and OSError if the disk or share fails."""
    return _displayed(load_xray(path))


def load_xray(path: str | os.PathLike[str], pipeline: int = PIXEL_PIPELINE, size: int | None = None) -> Xray:
    """The stored values, before any step of the grey pipeline. With `size`, only as many as that needs."""
    check_pipeline(pipeline)
    with opened(Path(path)) as content:
        return ImageFile(*content).stored(pipeline, size)


def read_header(path: str | os.PathLike[str]) -> Header:
    """Decodes no pixels. Any file but a DICOM has an empty header."""
    with opened(Path(path)) as content:
        return ImageFile(*content).header


def _displayed(xray: Xray) -> Xray:
    with np.errstate(all="ignore"):  # an absurd slope overflows, and the VOI step then refuses it
        return apply_polarity(apply_voi(apply_modality_lut(xray)))


@contextmanager
def opened(path: Path) -> Iterator[tuple[BinaryIO, str]]:
    """An image's bytes and format. While it is open, a parser's failure becomes UnreadableImage."""
    kind = "ZIP"
    try:
        with _stream(path) as stream, _quietly():
            kind = recognise(stream.read(SNIFFED_BYTES), path)
            stream.seek(0)
            yield stream, kind
    except NotAnImage, UnreadableImage:
        raise
    except archives.BadArchive as error:
        raise UnreadableImage(str(error)) from None
    except MemoryError:
        raise OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)) from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno:  # parsers raise it too, but without a number
            raise
        raise UnreadableImage(f"the {kind} file is truncated or damaged ({type(error).__name__})") from None


def _stream(path: Path) -> BinaryIO:
    if member := archives.locate(path):
        return io.BytesIO(_inflated(*member))
    if not stat.S_ISREG(path.stat().st_mode):  # opening a named pipe would wait for ever
        raise NotAnImage("not a regular file")
    if archives.is_archive(path.name):
        count = len(archives.members(path))
        raise UnreadableImage(f"an archive of {count:,} files: name one, as in {path.name}/folder/file")
    return path.open("rb")


@lru_cache(maxsize=1)  # the header and the pixels are read one after the other
def _inflated(archive: Path, entry: ZipInfo) -> bytes:
    with archives.open_member(archive, entry) as packed:
        recognise(packed.read(SNIFFED_BYTES), Path(entry.filename))  # so that only images are inflated
        check_bytes(entry.file_size)
        packed.seek(0)
        shutil.copyfileobj(packed, inflated := io.BytesIO())  # in pieces, or a false size would be no bound
    return inflated.getvalue()


@contextmanager
def _quietly() -> Iterator[None]:
    """The libraries' complaints quote tag values, which can be patient data, and would fill a nightly log."""
    thread = threading.get_ident()

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    with ExitStack() as undo, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", module=r"pydicom|PIL|tifffile|monai_siaug\.xray")
        for logger in map(logging.getLogger, ("pydicom", "imagecodecs", "tifffile")):
            logger.addFilter(from_elsewhere)
            undo.callback(logger.removeFilter, from_elsewhere)
        yield
