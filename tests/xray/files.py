"""Builders of small DICOM files whose right picture is known."""

import struct

import imagecodecs
import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmwrite, uid
from pydicom.encaps import encapsulate

from monai_siaug.xray import read_xray

# Smooth enough for lossy codecs, lopsided so that any flip shows, and spanning 0 to 255.
_y, _x = np.mgrid[0:1:40j, 0:1:48j]
_shape = _x**2 + 0.6 * _y + 0.2 * np.sin(7 * _x * _y)
PICTURE = np.rint(255 * (_shape - _shape.min()) / np.ptp(_shape)).astype(np.uint8)
TWELVE_BITS = np.rint(PICTURE * (4095 / 255)).astype(np.uint16)


def image(stored=TWELVE_BITS, syntax=uid.ExplicitVRLittleEndian, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = uid.ComputedRadiographyImageStorage
    dataset.SOPInstanceUID = "1.2.3"
    dataset.Rows, dataset.Columns = stored.shape[:2]
    dataset.SamplesPerPixel = 3 if stored.ndim == 3 else 1
    dataset.PhotometricInterpretation = "RGB" if stored.ndim == 3 else "MONOCHROME2"
    if stored.ndim == 3:
        dataset.PlanarConfiguration = 0
    dataset.BitsAllocated = dataset.BitsStored = 8 * stored.itemsize
    dataset.HighBit = tags.get("BitsStored", dataset.BitsStored) - 1
    dataset.PixelRepresentation = int(stored.dtype.kind == "i")
    dataset.add_new("PixelData", "OW" if stored.itemsize > 1 else "OB", stored.tobytes())
    dataset.update(tags)
    return dataset


def compressed(stream, syntax, stored=TWELVE_BITS, fragments=1, **tags):
    dataset = image(stored, syntax, **tags)
    dataset.add_new("PixelData", "OB", encapsulate([bytes(stream)], fragments, has_bot=False))
    dataset["PixelData"].is_undefined_length = True
    return dataset


def lut(entries, first=0, bits=16, vr="OW"):
    """`entries` of dtype uint8 are packed two to a word."""
    item = Dataset()
    item.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries) % 2**16, first, bits])
    data = entries.tobytes() + bytes(entries.nbytes % 2)
    item.add_new("LUTData", vr, data if vr == "OW" else np.frombuffer(data, "<u2").tolist())
    return [item]


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return [dataset]


def lossless_jpeg(stored=TWELVE_BITS, bits=12, predictor=1):
    return bytes(imagecodecs.jpeg8_encode(stored, lossless=True, predictor=predictor, bitspersample=bits))


def jpeg_2000(stored=TWELVE_BITS, bits=12, wrapper="J2K", **options):
    options.setdefault("reversible", True)
    return bytes(imagecodecs.jpeg2k_encode(stored, codecformat=wrapper, bitspersample=bits, **options))


def run_length(*segments):
    offsets = 64 + np.cumsum([0, *map(len, segments[:-1])])
    return struct.pack("<16I", len(segments), *offsets, *[0] * (15 - len(segments))) + b"".join(segments)


def save(dataset, folder, name="image.dcm"):
    syntax = dataset.file_meta.TransferSyntaxUID
    dataset.preamble = bytes(128)
    dcmwrite(
        folder / name,
        dataset,
        implicit_vr=syntax == uid.ImplicitVRLittleEndian,
        little_endian=syntax != uid.ExplicitVRBigEndian,
        force_encoding=True,
    )
    return folder / name


def error(path, expected=PICTURE):
    """The largest difference from `expected`, in grey levels."""
    pixels = read_xray(path).pixels
    assert pixels.shape == expected.shape
    return np.abs(pixels * 255.0 - expected).max()
