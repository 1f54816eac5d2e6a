"""The patient and study of a source image, under which our own objects are filed."""

import io
import json
import warnings

from pydicom import Dataset
from pydicom.charset import python_encoding
from pydicom.filereader import read_dataset

from monai_siaug.xray import tags
from siaug_serving.pacs.encoding import Elements, joined, texts

REQUIRED = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime", "StudyID",
    "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip
OPTIONAL = ("IssuerOfPatientID", "StudyDescription")
LONGEST_VALUE = 1024
UTF_8 = "ISO_IR 192"


def origin_of(dataset: Dataset) -> bytes:
    """Call it before pydicom has decoded these values: the bytes are copied, and not their meaning."""
    values = {"SpecificCharacterSet": tags.text(dataset, "SpecificCharacterSet")[:LONGEST_VALUE]}
    for keyword in REQUIRED + OPTIONAL:
        value = getattr(dataset.get_item(keyword), "value", None)
        values[keyword] = value[:LONGEST_VALUE].decode("latin-1") if isinstance(value, bytes) else ""
    return json.dumps({name: value for name, value in values.items() if value or name in REQUIRED}).encode()


def filed_under(origin: bytes, own_text: str = "") -> tuple[Elements, str | None]:
    """The origin's elements, and the character set for our own text: the source's, if that can hold it."""
    values = json.loads(origin)
    elements = texts(**{keyword: value.encode("latin-1") for keyword, value in values.items()})
    if own_text.isascii():
        return elements, None
    if _holds(character_set := values.get("SpecificCharacterSet", ""), own_text):
        return elements, character_set
    with warnings.catch_warnings(action="ignore"):  # they would quote the patient's name
        decoded = read_dataset(io.BytesIO(joined(elements)), False, True)
        values = {keyword: str(decoded[keyword].value or "") for keyword in values}
    return texts(**values | {"SpecificCharacterSet": UTF_8}), UTF_8


def _holds(character_set: str, text: str) -> bool:
    # Python's codecs for these would accept more than the standard allows.
    if character_set in ("", "ISO_IR 6", "ISO_IR 13") or "2022" in character_set:
        return False
    try:
        text.encode(python_encoding[character_set])
    except KeyError, UnicodeError:
        return False
    return True
