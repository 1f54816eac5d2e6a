"""A DICOM image at the start of the grey pipeline."""

import numpy as np
from pydicom import Dataset, uid

from monai_siaug.xray import tags
from monai_siaug.xray.codestreams import SampleFormat
from monai_siaug.xray.colour import luma
from monai_siaug.xray.dicom_file import DicomFile
from monai_siaug.xray.errors import UnreadableImage
from monai_siaug.xray.grey import Display, Lut, Window
from monai_siaug.xray.grey_tags import display_of, read_lut
from monai_siaug.xray.image import Xray, stored_xray
from monai_siaug.xray.orientation import orientation_of, turned_upright
from monai_siaug.xray.pixel_data import read_samples
from monai_siaug.xray.reduced import shows_the_same


def load_dicom(file: DicomFile, pipeline: int, size: int | None = None) -> Xray:
    """With the `size` that the picture is wanted at, it may come at a lower resolution than is stored."""
    start = file.stream.tell()
    stored, form = read_samples(file, size if pipeline >= 2 and _is_reducible(file) else None)
    xray = _described(stored, form, file, pipeline)
    if stored.shape[:2] == (form.rows, form.columns) or (xray.display.voi and shows_the_same(xray)):
        return xray
    file.stream.seek(start)
    return load_dicom(file, pipeline)


def _is_reducible(file: DicomFile) -> bool:
    return (
        file.syntax in uid.JPEG2000TransferSyntaxes
        and tags.code(file.dataset, "PhotometricInterpretation").startswith("MONOCHROME")
        and bool(display_of(file.dataset, np.zeros(2)).voi)
    )


def _described(stored: np.ndarray, form: SampleFormat, file: DicomFile, pipeline: int) -> Xray:
    dataset = file.dataset
    if form.samples == 3:
        stored = np.ascontiguousarray(stored[..., 0]) if form.photometric.startswith("YBR") else luma(stored)
    if pipeline >= 2:
        stored = turned_upright(stored, orientation_of(dataset))
    extremes = int(stored.min()), int(stored.max())
    # Colour is ready for display: the grey pipeline's tags, if left over, do not apply to it.
    if form.samples == 3:
        partial = form.photometric.startswith("YBR_PARTIAL")
        display = Display(voi=(Window.between(16, 235) if partial else Window.between(0, 2**form.bits - 1),))
    elif form.photometric == "PALETTE COLOR":
        display = Display(voi=(_palette_brightness(dataset, np.array(extremes)),))
    elif form.photometric in ("MONOCHROME1", "MONOCHROME2") or tags.code(dataset, "PresentationLUTShape"):
        display = display_of(dataset, np.array(extremes))
    else:
        raise UnreadableImage("no valid Photometric Interpretation says whether bone is white or black")
    return stored_xray(stored, extremes, display, file.header)


def _palette_brightness(dataset: Dataset, stored: np.ndarray) -> Lut:
    tables = [f"{colour}PaletteColorLookupTable" for colour in ("Red", "Green", "Blue")]
    luts = [lut for name in tables if (lut := read_lut(dataset, f"{name}Descriptor", f"{name}Data", stored))]
    if len(luts) < 3:
        raise UnreadableImage("the colour palette is damaged or segmented")
    colours = np.stack([lut.entries for lut in luts], axis=-1)
    colours = np.rint(Lut(0, colours, luts[0].bits).unit().entries * 65535).astype(np.uint16)
    return Lut(luts[0].first, luma(colours) / 65535)
