"""Each candidate's logits, kept so that the report can compare with a baseline without torch."""

from pathlib import Path

import numpy as np

from monai_siaug import paths
from monai_siaug.errors import SiaugError, refuse_newer
from monai_siaug.storage.atomic import replacing

FORMAT = 1


def part_name(part: str, site: str | None = None) -> str:
    return part if site is None else f"external.{site}"


def _file(candidate: str) -> Path:
    return paths.PREDICTIONS / f"{candidate}.npz"


def save_predictions(candidate: str, parts: dict[str, tuple[str, np.ndarray]]) -> None:
    """`parts` maps a part's name to its cohort's fingerprint and the logits on it."""
    arrays = {"format": np.array(FORMAT)}
    for part, (fingerprint, logits) in parts.items():
        arrays |= {part: logits, f"{part}.fingerprint": np.array(fingerprint)}
    with replacing(_file(candidate)) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def load_predictions(candidate: str, part: str, fingerprint: str) -> np.ndarray:
    file = _file(candidate)
    if file.is_file():
        with np.load(file) as stored:
            refuse_newer(file, stored["format"], FORMAT)
            if part in stored and stored[f"{part}.fingerprint"] == fingerprint:
                return stored[part]
    raise SiaugError(f"{file} is missing, or was made from other {part} images. Run `dvc repro`.")
