"""From a DICOM, PNG or JPEG file to the grey picture that a viewer would show. No torch."""

from monai_siaug.xray.errors import NotAnImage, UnreadableImage
from monai_siaug.xray.formats import IMAGE_SUFFIXES
from monai_siaug.xray.header import Header
from monai_siaug.xray.image import Xray
from monai_siaug.xray.reader import read_header, read_picture, read_xray
from monai_siaug.xray.version import PIXEL_PIPELINE

__all__ = [
    "IMAGE_SUFFIXES", "PIXEL_PIPELINE", "Header", "NotAnImage", "UnreadableImage", "Xray", "read_header",
    "read_picture", "read_xray",
]  # fmt: skip
