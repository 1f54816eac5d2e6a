"""From which side a film was taken, and of what, by whichever tag says so."""

from functools import cache

from pydicom import Dataset

from monai_siaug.xray import tags, vocabulary
from monai_siaug.xray.orientation import patient_directions
from monai_siaug.xray.vocabulary import plain_words

# From the most specific to the least: a protocol often names the whole study.
_DESCRIPTIONS = ("SeriesDescription", "AcquisitionDeviceProcessingDescription", "ProtocolName")
_ABBREVIATIONS = {"POSTERO ANTERIOR": "PA", "ANTERO POSTERIOR": "AP"}
_BARE_LATERALS = ("L", "S", "SIDE")  # only where nothing but a view can stand


def is_frontal(view: str) -> bool | None:
    """None if the text names no view that we know."""
    said = plain_words(view)
    if vocabulary.ANGLED.search(said):
        return False
    if vocabulary.FRONTAL.search(said):
        return True
    return False if vocabulary.LATERAL.search(said) or said in _BARE_LATERALS else None


def view_of(dataset: Dataset) -> str:
    stated = tags.code(dataset, "ViewPosition")
    if is_frontal(stated) is not None:
        return stated
    coded = _meaning(dataset, "ViewCodeSequence")
    if is_frontal(coded) is not None:
        return _ABBREVIATIONS.get(plain_words(coded), coded)
    return _implied_view(dataset) or stated or coded


def body_part_of(dataset: Dataset) -> str:
    if stated := tags.code(dataset, "BodyPartExamined") or _meaning(dataset, "AnatomicRegionSequence"):
        return stated
    said = plain_words(tags.text(dataset, "SeriesDescription"))
    other = vocabulary.OTHER_BODY_PART.search(said)
    return other[0] if other and not vocabulary.CHEST.search(said) else ""  # free text is not kept


def _implied_view(dataset: Dataset) -> str:
    for keyword in _DESCRIPTIONS:
        said = plain_words(tags.text(dataset, keyword))
        frontal, lateral = vocabulary.FRONTAL.search(said), vocabulary.LATERAL.search(said)
        if lateral and (frontal or vocabulary.ALSO_LATERAL.search(said, 1)):
            continue
        if angled := vocabulary.ANGLED.search(said):
            return angled[0]
        if frontal or lateral:
            return "LATERAL" if lateral else ""
    # On a lateral film the rows or the columns run between front and back.
    return "LATERAL" if set(patient_directions(dataset)) & {"A", "P"} else ""


def _meaning(dataset: Dataset, keyword: str) -> str:
    """The standard's English for a code, since devices translate or omit the meaning."""
    for item in tags.items(dataset, keyword):
        return _standard_meanings().get(tags.code(item, "CodeValue")) or tags.code(item, "CodeMeaning")
    return ""


@cache
def _standard_meanings() -> dict[str, str]:
    """DX views and anatomy (PS3.16 CID 4010 and 4009), by their SNOMED CT codes and the older SNOMED RT."""
    from pydicom.sr import codes
    from pydicom.sr.coding import snomed_mapping

    concepts = [*codes.cid4010.concepts.values(), *codes.cid4009.concepts.values()]
    meanings = {concept.value: concept.meaning.upper() for concept in concepts}
    return meanings | {old: meanings[new] for old, new in snomed_mapping["SRT"].items() if new in meanings}
