"""Full-size DICOM radiographs for the benchmarks: a phantom chest with a detector's noise."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from monai_siaug.phantoms.anatomy import FINDINGS, Build, draw_chest

COMPRESSIONS = {
    "none": uid.ExplicitVRLittleEndian,
    "jpeg_lossless": uid.JPEGLosslessSV1,
    "jpeg_ls": uid.JPEGLSLossless,
    "jpeg_2000": uid.JPEG2000Lossless,
    "rle": uid.RLELossless,
}
BITS = 12
NOISE = 12  # in stored values; lossless coding then halves the size or a little better, as with real films


def write_radiographs(
    folder: Path, count: int, compression: str = "none", rows: int = 3000, columns: int = 2500
) -> list[Path]:
    """Each file shows a different picture of a different patient."""
    folder.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).standard_normal((rows, columns), np.float32) * NOISE
    files = [folder / f"{index:06d}.dcm" for index in range(count)]
    for index, file in enumerate(files):
        rng = np.random.default_rng(index)
        findings = [finding for finding in FINDINGS if rng.random() < 0.25]
        chest = Image.fromarray(draw_chest(Build.random(rng, female=index % 2 == 0), findings, 256, rng))
        enlarged = np.asarray(chest.resize((columns, rows), Image.Resampling.BILINEAR))
        stored = np.clip(200 + 3600 * enlarged + noise, 0, 2**BITS - 1).astype("<u2")
        radiograph(stored, compression, index).save_as(file, enforce_file_format=True)
    return files


def radiograph(stored: np.ndarray, compression: str, index: int) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = COMPRESSIONS[compression]
    dataset.SOPClassUID = uid.DigitalXRayImageStorageForPresentation
    dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[compression, str(index)])
    dataset.PatientID = f"P{index:06d}"
    dataset.update({"Modality": "DX", "BodyPartExamined": "CHEST", "ViewPosition": "PA"})
    dataset.Rows, dataset.Columns = stored.shape
    dataset.update(
        {"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2", "PixelRepresentation": 0}
    )
    dataset.update({"BitsAllocated": 16, "BitsStored": BITS, "HighBit": BITS - 1})
    dataset.update({"RescaleSlope": 1, "RescaleIntercept": 0, "WindowCenter": 2000, "WindowWidth": 3600})
    if compression == "none":
        dataset.add_new("PixelData", "OW", stored.tobytes())
    else:
        dataset.add_new("PixelData", "OB", encapsulate([bytes(_compressed(stored, compression))]))
    return dataset


def _compressed(stored: np.ndarray, compression: str) -> bytes:
    if compression == "jpeg_lossless":
        return imagecodecs.jpeg8_encode(stored, lossless=True, predictor=1, bitspersample=BITS)
    if compression == "jpeg_ls":
        stream = bytes(imagecodecs.jpegls_encode(stored))
        return b"\xff\xd8" + stream[stream.index(b"\xff\xf7") :]  # DICOM has no SPIFF header
    if compression == "jpeg_2000":
        return imagecodecs.jpeg2k_encode(stored, codecformat="J2K", reversible=True, bitspersample=BITS)
    planes = [imagecodecs.packbits_encode(plane.astype(np.uint8), axis=-1) for plane in (stored >> 8, stored)]
    high, low = (plane + bytes(len(plane) % 2) for plane in planes)
    return struct.pack("<16I", 2, 64, 64 + len(high), *[0] * 13) + high + low
