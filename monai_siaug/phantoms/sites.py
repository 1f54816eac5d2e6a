"""The embedded data set: drawn chests, saved as DICOM by two imaginary hospitals."""

import csv
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random

import imagecodecs
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate
from tqdm import tqdm

from monai_siaug.phantoms.anatomy import FINDINGS, Build, draw_chest
from monai_siaug.phantoms.reports import draw_report
from monai_siaug.storage.atomic import replacing

LABELS = (*FINDINGS, "No Finding")

_DRAWING = 3  # raise this when the pictures change, so that workspaces draw them again
_PREVALENCE = 0.25
_PERSISTENCE = 0.5  # the chance that a finding is as it was in the patient's last study
_UNLABELLED_EVERY = 5  # patients


def _store_plainly(dataset: Dataset, picture: np.ndarray) -> None:
    """Uncompressed, 12 bits, bone is high."""
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.Modality = uid.DigitalXRayImageStorageForPresentation, "DX"
    dataset.PhotometricInterpretation = "MONOCHROME2"
    dataset.BitsStored, dataset.HighBit = 12, 11
    dataset.WindowCenter, dataset.WindowWidth = 2048, 4096
    dataset.add_new("PixelData", "OW", np.rint(picture * 4095).astype("<u2").tobytes())


def _store_inverted(dataset: Dataset, picture: np.ndarray) -> None:
    """Lossless JPEG, 10 bits, bone is low, and a window in rescaled units."""
    dataset.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    dataset.SOPClassUID, dataset.Modality = uid.ComputedRadiographyImageStorage, "CR"
    dataset.PhotometricInterpretation = "MONOCHROME1"
    dataset.BitsStored, dataset.HighBit = 10, 9
    dataset.RescaleSlope, dataset.RescaleIntercept, dataset.RescaleType = 2, -100, "US"
    dataset.WindowCenter, dataset.WindowWidth = 900.5, 1601
    stored = np.rint(900 - 800 * picture).astype(np.uint16)
    stream = imagecodecs.jpeg8_encode(stored, lossless=True, predictor=1, bitspersample=10)
    dataset.add_new("PixelData", "OB", encapsulate([bytes(stream)]))


@dataclass(frozen=True)
class _Site:
    name: str
    share_of_patients: float
    side: int
    manufacturers: tuple[str, ...]
    store: Callable[[Dataset, np.ndarray], None]


_SITES = (
    _Site("site_a", 1, 128, ("Phantom Works", "Mock Medical"), _store_plainly),
    _Site("site_b", 1 / 3, 144, ("Imaginary Imaging",), _store_inverted),
)


def draw_phantoms(folder: Path, patients: int, seed: int = 0) -> None:
    """`patients` is for site_a, with two studies each on average. site_b has a third as many."""
    stamp = folder / "drawn.json"
    settings = json.dumps({"drawing": _DRAWING, "patients": patients, "seed": seed})
    if stamp.is_file() and stamp.read_text() == settings and all(_is_whole(folder / s.name) for s in _SITES):
        return
    stamp.unlink(missing_ok=True)
    for site in _SITES:
        _draw_site(folder / site.name, site, max(1, round(patients * site.share_of_patients)), seed)
    stamp.write_text(settings)


def _is_whole(site_folder: Path) -> bool:
    return all((site_folder / name).exists() for name in ("images", "labels.csv", "reports.csv"))


def _draw_site(folder: Path, site: _Site, patients: int, seed: int) -> None:
    images = folder / "images"
    images.mkdir(parents=True, exist_ok=True)
    for earlier in images.glob(f"{site.name}_p*_s*.dcm"):
        earlier.unlink()
    rows, reports = [], []
    for patient in tqdm(range(1, patients + 1), f"Drawing {site.name}", unit=" patients", disable=None):
        for study, (dataset, findings) in enumerate(_studies(site, patient, seed), 1):
            name = f"{dataset.PatientID}_s{study}.dcm"
            dataset.save_as(images / name, enforce_file_format=True)
            writer = Random(f"{seed} {dataset.AccessionNumber}")  # its own draws leave the pixels alone
            reports.append([dataset.AccessionNumber, draw_report(findings, writer)])
            if patient % _UNLABELLED_EVERY:
                rows.append([name, *(int(finding in findings) for finding in FINDINGS), int(not findings)])
    _write_table(folder / "labels.csv", [["file", *LABELS], *rows])
    _write_table(folder / "reports.csv", [["accession_number", "report"], *reports])


def _write_table(path: Path, rows: list[list]) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="") as table:
        csv.writer(table).writerows(rows)


def _studies(site: _Site, patient: int, seed: int) -> Iterator[tuple[Dataset, list[str]]]:
    """Each patient has a generator of their own, so that drawing more patients changes nobody."""
    rng = np.random.default_rng([seed, _SITES.index(site), patient])
    sex, age = str(rng.choice(["F", "M"])), int(rng.integers(18, 90))
    build = Build.random(rng, female=sex == "F")
    day = date(2020, 1, 1) + timedelta(int(rng.integers(1000)))
    present = rng.random(len(FINDINGS)) < _PREVALENCE
    for study in range(rng.integers(1, 4)):
        findings = [finding for finding, shown in zip(FINDINGS, present, strict=True) if shown]
        dataset = _blank_image(site.side, f"{seed} {site.name} {patient} {study}")
        dataset.PatientID = f"{site.name}_p{patient:05d}"
        dataset.PatientSex, dataset.PatientAge = sex, f"{age:03d}Y"
        dataset.AccessionNumber = f"{site.name[-1].upper()}{patient:07d}{study}"
        dataset.StudyDate = f"{day + timedelta(30 * study):%Y%m%d}"
        dataset.ViewPosition = "PA" if rng.random() < 0.6 else "AP"
        dataset.Manufacturer = str(rng.choice(site.manufacturers))
        site.store(dataset, draw_chest(build, findings, site.side, rng))
        yield dataset, findings
        kept = rng.random(len(FINDINGS)) < _PERSISTENCE
        present = np.where(kept, present, rng.random(len(FINDINGS)) < _PREVALENCE)


def _blank_image(side: int, identity: str) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        setattr(dataset, keyword, uid.generate_uid(entropy_srcs=[identity, keyword]))
    dataset.BodyPartExamined = "CHEST"
    dataset.Rows = dataset.Columns = side
    dataset.SamplesPerPixel, dataset.BitsAllocated, dataset.PixelRepresentation = 1, 16, 0
    return dataset
