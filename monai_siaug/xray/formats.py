"""Telling what a file is from its first bytes. Its name only decides between skipping and refusing."""

import re
from pathlib import PurePath

from monai_siaug.xray.errors import NotAnImage, UnreadableImage

PREAMBLE = 128
SNIFFED_BYTES = PREAMBLE + 4

_READ = {".dcm", ".dicom", ".dic", ".ima", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp"}
_NOT_READ = {
    ".avif", ".gif", ".heic", ".heif", ".j2c", ".j2k", ".jls", ".jp2", ".jpx", ".jxl", ".mha", ".mhd", ".nii",
    ".nrrd", ".pgm", ".pnm", ".ppm", ".psd", ".tga", ".webp",
}  # fmt: skip
IMAGE_SUFFIXES = frozenset(_READ | _NOT_READ)
_ARCHIVES = {".7z", ".iso", ".rar", ".tar", ".tbz2", ".tgz", ".txz", ".zip"}
_COMPRESSED = {".bz2", ".gz", ".xz", ".zst"}

# An early tag of group 0002 or 0008, then a value representation or a short length.
_BARE_DICOM = rb"[\x02\x08]\x00[\x00-\x70]\x00([A-Z]{2}|.\0\0\0)|\x00\x08\x00[\x00-\x70][A-Z]{2}"
_SIGNATURES = {
    "DICOM": rb".{128}DICM|DICM|" + _BARE_DICOM,
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
}
_OTHER_IMAGES = rb"GIF8[79]a|RIFF....WEBP|\xff\x4f\xff\x51|\0\0\0\x0c(jP  |JXL )|....ftyp(avif|hei[cx]|mif1)"
_OTHER_ARCHIVES = rb"PK\x03\x04|7z\xbc\xaf|Rar!\x1a|\x1f\x8b\x08"
_APPLE_DOUBLE = b"\x00\x05\x16\x07"  # the "._name.dcm" that macOS leaves beside a copied file


def recognise(start: bytes, path: PurePath) -> str:
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    if start.startswith(_APPLE_DOUBLE):
        raise NotAnImage("a macOS resource file")
    suffix = _suffix(path)
    if suffix in _COMPRESSED:  # of a log or a table nothing is lost
        packed = _suffix(PurePath(path.stem)) in {"", *IMAGE_SUFFIXES, *_ARCHIVES}
    else:  # office documents are ZIP files too
        packed = suffix in _ARCHIVES or bool(not suffix and re.match(_OTHER_ARCHIVES, start))
    if packed:
        raise UnreadableImage(
            "an archive that must be unpacked: only .zip files are read, and not nested ones"
        )
    image = suffix in IMAGE_SUFFIXES or re.match(_OTHER_IMAGES, start, re.DOTALL)
    refusal = UnreadableImage if image else NotAnImage
    raise refusal("not a DICOM, PNG, JPEG, TIFF or BMP file" if start else "the file is empty")


def _suffix(path: PurePath) -> str:
    """A file that is named after a UID has none."""
    return "" if path.suffix[1:].isdigit() else path.suffix.lower()
