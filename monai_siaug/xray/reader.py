"""Reading any supported file. Whatever its content, the only failures are our two exceptions."""

import logging
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

import numpy as np

from monai_siaug.xray.dicom import load_dicom
from monai_siaug.xray.dicom_file import open_dicom
from monai_siaug.xray.errors import NotAnImage, UnreadableImage
from monai_siaug.xray.formats import SNIFFED_BYTES, recognise
from monai_siaug.xray.header import Header, header_of
from monai_siaug.xray.image import Xray, apply_modality_lut, apply_polarity, apply_voi
from monai_siaug.xray.png_jpeg import load_png_or_jpeg

# The libraries' complaints quote tag values, which can be patient data, and would fill a nightly log.
_reading = ContextVar("reading", default=False)
for _library in ("pydicom", "imagecodecs"):
    logging.getLogger(_library).addFilter(lambda record: not _reading.get())


def read_xray(path: str | os.PathLike[str]) -> Xray:
    """Raises NotAnImage or UnreadableImage for the content, and OSError if the disk or share fails."""
    xray = load_xray(path)
    with np.errstate(all="ignore"):  # an absurd slope overflows, and the VOI step then refuses it
        return apply_polarity(apply_voi(apply_modality_lut(xray)))


def load_xray(path: str | os.PathLike[str]) -> Xray:
    """The stored values, before any step of the grey pipeline."""
    with _opened(Path(path)) as (stream, kind):
        return load_dicom(open_dicom(stream)) if kind == "DICOM" else load_png_or_jpeg(stream, kind)


def read_header(path: str | os.PathLike[str]) -> Header:
    """Decodes no pixels. A PNG or JPEG file has an empty header."""
    with _opened(Path(path)) as (stream, kind):
        return header_of(open_dicom(stream).dataset) if kind == "DICOM" else Header()


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BinaryIO, str]]:
    if not stat.S_ISREG(path.stat().st_mode):  # opening a named pipe would wait for ever
        raise NotAnImage("not a regular file")
    with path.open("rb") as stream, _quietly():
        kind = recognise(stream.read(SNIFFED_BYTES), path.suffix)
        stream.seek(0)
        try:
            yield stream, kind
        except (NotAnImage, UnreadableImage):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno:  # parsers raise it too, but without a number
                raise
            raise UnreadableImage(
                f"the {kind} file is truncated or damaged ({type(error).__name__})"
            ) from None


@contextmanager
def _quietly() -> Iterator[None]:
    token = _reading.set(True)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.filterwarnings("ignore", module=r"pydicom|PIL|monai_siaug\.xray")
            yield
    finally:
        _reading.reset(token)
