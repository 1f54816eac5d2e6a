"""DICOM objects as encoded elements, in explicit VR little endian.

Building and writing a whole content tree takes longer than scoring its film. So the parts that every report
shares are encoded once, and joined here.
"""

import struct
import uuid
from collections.abc import Iterable
from functools import cache

from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import Tag
from pydicom.uid import PYDICOM_IMPLEMENTATION_UID, ExplicitVRLittleEndian

from siaug_serving.reading import digest

Elements = dict[int, bytes]  # by tag


def derived_uid(*parts: object) -> str:
    """The same for the same parts, so that a PACS knows an object that is sent twice. Always 44 letters."""
    return f"2.25.{uuid.UUID(int=int(digest(*parts), 16) | 1 << 127, version=5).int}"


def dataset_of(**values: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def encode(dataset: Dataset, character_set: str | None = None) -> Elements:
    elements = {}
    for element in dataset:
        stream = DicomBytesIO()
        stream.is_implicit_VR, stream.is_little_endian = False, True
        write_data_element(stream, element, character_set)
        elements[int(element.tag)] = stream.getvalue()
    return elements


@cache
def _known(keyword: str) -> tuple[int, bytes, bytes]:
    """Its tag, its VR, and the two encoded."""
    tag, vr = Tag(keyword), dictionary_VR(keyword).encode()
    return int(tag), vr, struct.pack("<HH2s", tag.group, tag.element, vr)


def texts(**values: str | bytes) -> Elements:
    """Short texts, by keyword, as they are: a source's own flaws must still match the PACS's record."""
    elements = {}
    for keyword, value in values.items():
        (tag, vr, start), data = _known(keyword), value.encode() if isinstance(value, str) else value
        data += (b"\0" if vr == b"UI" else b" ") * (len(data) % 2)
        elements[tag] = start + struct.pack("<H", len(data)) + data
    return elements


def joined(elements: Elements) -> bytes:
    return b"".join(elements[tag] for tag in sorted(elements))


def sequence(keyword: str, items: Iterable[bytes]) -> Elements:
    tag, _, start = _known(keyword)
    body = b"".join(struct.pack("<HHI", 0xFFFE, 0xE000, len(item)) + item for item in items)
    return {tag: start + struct.pack("<2xI", len(body)) + body}


def reference(sop_class: str, sop_instance: str) -> bytes:
    return joined(texts(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=sop_instance))


def as_file(elements: Elements, sop_class: str, sop_instance: str) -> bytes:
    meta = struct.pack("<HH2s2xI2B", 2, 1, b"OB", 2, 0, 1) + joined(
        texts(
            MediaStorageSOPClassUID=sop_class,
            MediaStorageSOPInstanceUID=sop_instance,
            TransferSyntaxUID=ExplicitVRLittleEndian,
            ImplementationClassUID=PYDICOM_IMPLEMENTATION_UID,
        )
    )
    start = bytes(128) + b"DICM" + struct.pack("<HH2sHI", 2, 0, b"UL", 4, len(meta))
    return start + meta + joined(elements | texts(SOPClassUID=sop_class, SOPInstanceUID=sop_instance))
