"""Tiny image files, and the data stages run on them in the working directory."""

import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from pydicom import Dataset
from pydicom.uid import DigitalXRayImageStorageForPresentation, generate_uid

from monai_siaug import paths
from monai_siaug.ingest.scan import scan
from monai_siaug.ingest.stage import ingest
from monai_siaug.params import Params
from monai_siaug.splits.stage import MANIFEST, split


def write_image(path, like=None, **tags):
    """Noise that depends on the path, or on `like`. DICOM unless the name says PNG or JPEG."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(zlib.crc32(bytes(Path(like or path))))
    pixels = random.integers(0, 256, (40, 36), np.uint8)
    if path.suffix.lower() in (".png", ".jpg", ".jpeg"):
        Image.fromarray(pixels).save(path)
        return
    dataset = Dataset()
    dataset.SOPClassUID = DigitalXRayImageStorageForPresentation
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8)
    dataset.update({"SOPInstanceUID": generate_uid(entropy_srcs=[ascii(path)])} | tags)
    dataset.save_as(path, enforce_file_format=True)


def write_table(path, header, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows, columns=header.split(",")).to_csv(path, index=False)


def settings(sets=None, size=32, **sections):
    sets = sets or {"own": {"role": "train", "images": "images", "labels": "labels.csv"}}
    return Params.checked({"data": {"size": size, "sets": sets}, **sections})


def run_stages(sets=None, **sections):
    """Returns the manifest, by path."""
    params = settings(sets, **sections)
    for stage in (scan, ingest, split):
        stage(params)
    return pd.read_csv(MANIFEST, keep_default_na=False, dtype={"path": str}).set_index("path")


def excluded(name="own"):
    return json.loads(paths.COHORT.read_text())["sets"][name]["excluded"]


def hospital(patients=30):
    """Two labelled DICOM files per patient, images/<patient>-<visit>.dcm. Returns the rows of labels.csv."""
    rows = [[f"{patient}-{visit}.dcm", patient % 2] for patient in range(patients) for visit in range(2)]
    for name, _ in rows:
        write_image(f"images/{name}", PatientID=f"H{name.split('-')[0]}")
    write_table("labels.csv", "file,Edema", rows)
    return rows
