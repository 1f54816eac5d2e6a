"""Parsing a DICOM file up to its pixels, which stay unread."""

import io
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, NoReturn

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset

from monai_siaug.xray import tags
from monai_siaug.xray.errors import NotAnImage, UnreadableImage
from monai_siaug.xray.formats import PREAMBLE, SNIFFED_BYTES
from monai_siaug.xray.header import Header, header_of
from monai_siaug.xray.limits import check_bytes

_PIXEL_DATA = 0x7FE00010
_FLOAT_PIXEL_DATA = (0x7FE00008, 0x7FE00009)
_UNDEFINED_LENGTH = 0xFFFFFFFF
_MAX_ELEMENTS = 100_000  # a file filled up with zeros reads as millions of empty ones


@dataclass(frozen=True)
class DicomFile:
    dataset: Dataset
    syntax: uid.UID
    stream: BinaryIO  # at the first byte of the pixels
    pixel_vr: str | None
    pixel_length: int | None  # None for compressed fragments

    @cached_property
    def header(self) -> Header:
        return header_of(self.dataset)

    @property
    def big_endian(self) -> bool:
        return self.dataset.original_encoding[1] is False


class _UntilPixels:
    """pydicom's `stop_when`, which remembers the element that it stopped at."""

    def __init__(self) -> None:
        self.seen = 0
        self.element: tuple[int, str | None, int] | None = None

    def __call__(self, tag: int, vr: str | None, length: int) -> bool:
        self.seen += 1
        if self.seen > _MAX_ELEMENTS:
            raise UnreadableImage("the DICOM header is damaged: it does not end")
        if tag >> 16 == _PIXEL_DATA >> 16 and (tag == _PIXEL_DATA or tag in _FLOAT_PIXEL_DATA):
            self.element = (tag, vr, length)
            return True
        return False


def open_dicom(stream: BinaryIO) -> DicomFile:
    start = stream.read(SNIFFED_BYTES)
    stream.seek(SNIFFED_BYTES if start[PREAMBLE:] == b"DICM" else 4 if start.startswith(b"DICM") else 0)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    syntax = uid.UID(tags.text(meta, "TransferSyntaxUID"))
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        stream = _inflated(stream)
    big_endian = syntax == uid.ExplicitVRBigEndian or (not syntax and _peek(stream, 2) == b"\x00\x08")
    if _peek(stream, 4) == bytes(4):  # a network command, saved along with the image
        read_dataset(stream, True, True, bytelength=12 + int.from_bytes(_peek(stream, 12)[8:10], "little"))
    until_pixels = _UntilPixels()
    # pydicom finds out for itself when the VR is not what the transfer syntax says.
    dataset = read_dataset(
        stream, syntax == uid.ImplicitVRLittleEndian, not big_endian, stop_when=until_pixels
    )
    if until_pixels.element is None:
        _refuse_without_pixels(meta, dataset)
    tag, vr, length = until_pixels.element
    if tag != _PIXEL_DATA:
        raise NotAnImage("a DICOM map of floating-point measurements")
    stream.seek(12 if vr in ("OB", "OW", "OL", "UN") else 8, io.SEEK_CUR)
    return DicomFile(dataset, syntax, stream, vr, None if length == _UNDEFINED_LENGTH else length)


def _peek(stream: BinaryIO, count: int) -> bytes:
    found = stream.read(count)
    stream.seek(-len(found), io.SEEK_CUR)
    return found


def _inflated(stream: BinaryIO) -> BinaryIO:
    """pydicom would inflate without a limit."""
    inflater, inflated = zlib.decompressobj(-zlib.MAX_WBITS), io.BytesIO()
    while not inflater.eof:
        if not (chunk := stream.read(2**14)):  # inflates to 17 MB at most
            raise UnreadableImage("the file is truncated: its deflated data ends early")
        inflated.write(inflater.decompress(chunk))
        check_bytes(inflated.tell())
    inflated.seek(0)
    return inflated


def _refuse_without_pixels(meta: Dataset, dataset: Dataset) -> NoReturn:
    sop_class = uid.UID(tags.text(meta, "MediaStorageSOPClassUID") or tags.text(dataset, "SOPClassUID"))
    described_as_image = "Image Storage" in sop_class.name or "PhotometricInterpretation" in dataset
    if described_as_image or not sop_class or not len(dataset):
        raise UnreadableImage("the file is truncated or damaged: it has no pixel data")
    kind = sop_class.name.removesuffix(" Storage") if sop_class.keyword else "private object"
    raise NotAnImage(f"a DICOM object that is not an image ({kind})")
