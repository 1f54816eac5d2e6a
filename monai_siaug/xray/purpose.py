"""DICOM images that carry a chest study's tags but are not the film that a radiologist reads."""

from pydicom import Dataset, uid

from monai_siaug.xray import tags
from monai_siaug.xray.vocabulary import any_of, plain_words

_RESULT = "another program's result"
_ANALYSERS = any_of("""
    AIDOC AI_RAD ANNALISE AZMED BEHOLD CAD_TB CHESTEYE CLEARREAD GLEAMER INFERVISION LUNIT MILVUE MONAI OXIPIT
    QURE RAYSCAPE RIVERAIN VUNO ZEBRA_MEDICAL
""")
_DESCRIBED_AS = {
    "a mask": any_of("MASKS? MASKE MASQUE MASCARA MASCHERA SEGMENT(ATION|IERUNG|ACION|AZIONE) LABEL_MAP"),
    _RESULT: any_of("""
        AI KI IA CAD CADE CADX RESULT* ERGEBNIS* RISULTAT* HEAT_MAP SALIENCY GRAD_CAM OVERLAY
        BONE_SUPPRESS* BONE_IMAGE BONE_ONLY SUBTRACT*
    """),
    "a screen capture": any_of("SCREEN_(SHOT|SAVE|CAPTURE|GRAB) SNAPSHOT BILDSCHIRM* ECRAN PANTALLA"),
    "a document": any_of("REPORT DOCUMENT* DOKUMENT* DOSE_INFO PAPERWORK REQUISITION BEFUND INFORME REFERTO"),
}
# Conversion Types that no film has. A workstation's, WSD, is also what plain converters write.
_CONVERSIONS = {"SD": "a document", "DRW": "a drawing"}


def other_purpose(dataset: Dataset) -> str:
    """What the image is instead of a film for reading, or empty text."""
    sop_class = uid.UID(tags.text(dataset, "SOPClassUID")).name
    maker = plain_words(f"{tags.code(dataset, 'Manufacturer')} {tags.code(dataset, 'ManufacturerModelName')}")
    if "MONAI SIAUG" in maker:
        return "our own result"
    if "For Processing" in sop_class or "PROCESSING" in tags.code(dataset, "PresentationIntentType"):
        return "a raw image for processing"
    if "Segmentation" in sop_class:
        return "a mask"
    if _ANALYSERS.search(maker) or "Parametric Map" in sop_class:
        return _RESULT
    captured, image_type = "Secondary Capture" in sop_class, tags.code(dataset, "ImageType")
    if image_type.startswith("ORIGINAL\\PRIMARY") and not captured:
        return ""  # its description may mention an oxygen mask, or coronary artery disease
    for said in (image_type, tags.text(dataset, "SeriesDescription")):
        for purpose, pattern in _DESCRIBED_AS.items():
            if pattern.search(plain_words(said)):
                return purpose
    return _captured_as(dataset) if captured else ""


def _captured_as(dataset: Dataset) -> str:
    """Being a Secondary Capture says nothing by itself: whole archives of films are stored so."""
    conversion = tags.code(dataset, "ConversionType")
    colour = tags.number(dataset, "SamplesPerPixel", 1) == 3
    if tags.code(dataset, "BurnedInAnnotation") == "YES" and (colour or conversion in ("WSD", "SYN")):
        return "a screen capture"
    if colour and tags.items(dataset, "SourceImageSequence") and not tags.text(dataset, "ViewPosition"):
        return _RESULT
    return _CONVERSIONS.get(conversion, "")
