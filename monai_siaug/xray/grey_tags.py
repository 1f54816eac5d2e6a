"""Reading the grey pipeline's settings from a data set."""

import numpy as np
from pydicom import Dataset

from monai_siaug.xray import tags
from monai_siaug.xray.errors import UnreadableImage
from monai_siaug.xray.grey import Display, Lut, Rescale, Window

_WORD = 2**16


def display_of(dataset: Dataset, stored: np.ndarray) -> Display:
    """`stored` is the lowest and the highest stored value."""
    modality = _modality(tags.functional_group(dataset, "PixelValueTransformationSequence"), stored)
    voi = tags.functional_group(dataset, "FrameVOILUTSequence")
    presentation = _unit_luts(dataset, "PresentationLUTSequence", np.zeros(1))
    shape = tags.code(dataset, "PresentationLUTShape")
    if shape in ("IDENTITY", "INVERSE"):  # the shape restates the photometric inversion; it adds none
        inverse = shape == "INVERSE"
    else:
        inverse = not presentation and tags.code(dataset, "PhotometricInterpretation") == "MONOCHROME1"
    return Display(
        modality=modality,
        voi=(*_unit_luts(voi, "VOILUTSequence", modality(stored)), *_windows(voi)),
        presentation=presentation[0] if presentation else None,
        inverse=inverse,
        padding=_padding(dataset),
    )


def read_lut(dataset: Dataset, descriptor: str, data: str, inputs: np.ndarray) -> Lut | None:
    """None if the table is malformed. `inputs` are examples of what it will be applied to."""
    described, content = _words(dataset, descriptor), _words(dataset, data)
    if len(described) != 3:
        return None
    count, first = int(described[0]) or _WORD, int(described[1])
    if len(content) == (count + 1) // 2 < count and described[2] <= 8:  # two entries to a word
        content = content.view(np.uint8)
    if len(content) < min(count, _WORD - 1):  # some writers give 65535 entries for a count of 0
        return None
    # Implicit VR does not say whether `first` is signed, and explicit VR is often wrong about it.
    if first >= _WORD // 2 and first + count / 2 - inputs.mean() > _WORD / 2:
        first -= _WORD
    return Lut(first, content[:count].astype(float), min(int(described[2]), 16))


def _words(dataset: Dataset, keyword: str) -> np.ndarray:
    """An attribute of VR US, SS or OW as unsigned little-endian words."""
    found = tags.values(dataset, keyword)
    if found and isinstance(found[0], bytes):
        order = ">" if dataset.original_encoding[1] is False else "<"
        return np.frombuffer(found[0] + b"\0" * (len(found[0]) % 2), f"{order}u2").astype("<u2")
    return np.array([word for word in found if isinstance(word, int)], np.int64).astype("<u2")


def _unit_luts(dataset: Dataset, keyword: str, inputs: np.ndarray) -> list[Lut]:
    luts = (read_lut(item, "LUTDescriptor", "LUTData", inputs) for item in tags.items(dataset, keyword))
    return [lut.unit() for lut in luts if lut]


def _modality(dataset: Dataset, stored: np.ndarray) -> Rescale | Lut:
    for item in tags.items(dataset, "ModalityLUTSequence")[:1]:
        if lut := read_lut(item, "LUTDescriptor", "LUTData", stored):
            return lut
        if len(item):  # the window is in the table's units, and the table may invert
            raise UnreadableImage("the Modality LUT is damaged")
    return Rescale(tags.number(dataset, "RescaleSlope", 1) or 1, tags.number(dataset, "RescaleIntercept", 0))


def _windows(dataset: Dataset) -> list[Window]:
    function = tags.code(dataset, "VOILUTFunction")
    any_width = function in ("SIGMOID", "LINEAR_EXACT")
    pairs = zip(tags.numbers(dataset, "WindowCenter"), tags.numbers(dataset, "WindowWidth"), strict=False)
    return [
        Window(center, width, function) for center, width in pairs if width >= 1 or (any_width and width > 0)
    ]


def _padding(dataset: Dataset) -> tuple[float, float] | None:
    ends = _words(dataset, "PixelPaddingValue")[:1]
    if not len(ends):
        return None
    ends = np.append(ends, _words(dataset, "PixelPaddingRangeLimit")[:1])
    if tags.number(dataset, "PixelRepresentation", 0):
        ends = ends.astype(np.int16)
    return int(ends.min()), int(ends.max())
