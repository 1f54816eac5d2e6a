"""Telling what a file is from its first bytes. Its name only decides between skipping and refusing."""

import re
from typing import Literal

from monai_siaug.xray.errors import NotAnImage, UnreadableImage

PREAMBLE = 128
SNIFFED_BYTES = PREAMBLE + 4

_READ = {".dcm", ".dicom", ".dic", ".png", ".jpg", ".jpeg"}
_NOT_READ = {".tif", ".tiff", ".bmp", ".gif", ".webp", ".jp2", ".heic"}
IMAGE_SUFFIXES = frozenset(_READ | _NOT_READ)

# An early tag of group 0002 or 0008, then a value representation or a short length.
_BARE_DICOM = re.compile(
    rb"[\x02\x08]\x00[\x00-\x70]\x00([A-Z]{2}|.\x00\x00\x00)|\x00\x08\x00[\x00-\x70][A-Z]{2}", re.DOTALL
)
_APPLE_DOUBLE = b"\x00\x05\x16\x07"  # the "._name.dcm" that macOS leaves beside a copied file


def recognise(start: bytes, suffix: str) -> Literal["DICOM", "PNG", "JPEG"]:
    if start[PREAMBLE:] == b"DICM" or start.startswith(b"DICM") or _BARE_DICOM.match(start):
        return "DICOM"
    if start.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if start.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    if start.startswith(_APPLE_DOUBLE):
        raise NotAnImage("a macOS resource file")
    refusal = UnreadableImage if suffix.lower() in IMAGE_SUFFIXES else NotAnImage
    raise refusal("not a DICOM, PNG or JPEG file" if start else "the file is empty")
