"""What the split stage tells the user: counts, the label balance, and each file's fate."""

import re
import sys
from typing import Any

import numpy as np
import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.labels.names import LABEL, label_names
from monai_siaug.splits.joining import COPY, HEADER_IDS, HELD_OUT, NO_IMAGE, exclusions
from monai_siaug.splits.partition import PARTS
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.spreadsheet import as_text

MANIFEST = paths.DATA / "manifest.csv"
_USERS_TEXT = ["path", "reason", "copy_of", *HEADER_IDS]


def describe(role: str, images: pd.DataFrame, orphans: pd.DataFrame) -> dict[str, Any]:
    parts, reserve = {}, {}
    for part in PARTS if role != "pretrain" else []:
        here = images[images.split == part]
        parts[part] = (
            _size(here)
            | {"weak_images": int(here.weak.sum())}
            | {
                kind: {label: int((here[LABEL + label] == value).sum()) for label in label_names(images)}
                for kind, value in (("positives", 1), ("negatives", 0))
            }
        )
        if part != "train":
            reserve[part] = _size(images[(images.part == part) & ~images.read & (images.excluded == "")])
    used = images[images.pool if role == "pretrain" else images.split != ""]
    return {
        "role": role,
        "files": len(images),
        "excluded": exclusions(images, orphans),
        "without_patient_id": int((~used.identified).sum()),
        "parts": parts,
        "reserve": reserve,
    }


def _size(images: pd.DataFrame) -> dict[str, int]:
    return {"images": len(images), "patients": images.patient.nunique()}


def show(name: str, facts: dict[str, Any]) -> None:
    print(f"{name} ({facts['role']}): {facts['files']:,} files")
    for reason, count in facts["excluded"].items():
        print(f"  left out, {reason}: {count:,}")
    if parts := facts["parts"]:
        print(pd.DataFrame({part: _balance(counts) for part, counts in parts.items()}).to_string())
    if waiting := sum(size["images"] for size in facts["reserve"].values()):
        print(
            f"  {waiting:,} images of validation and test patients wait for a radiologist: `siaug suggest`."
        )
    if facts["reference"] == "weak" and parts:
        print("  No image has a radiologist's label, so validation and test rest on weak labels.")
    if count := facts["without_patient_id"]:
        risk = (
            "they cannot be checked against the held-out patients"
            if facts["role"] == "pretrain"
            else "one patient's images may lie in different splits, which flatters the results"
        )
        warning = f"{count:,} images of '{name}' have no patient id, so {risk}"
        print(f"Warning: {warning}. A patient_id column in the label table puts this right.", file=sys.stderr)


def _balance(counts: dict[str, Any]) -> dict[str, str]:
    cells = {"(images)": f"{counts['images']:,}", "(patients)": f"{counts['patients']:,}"}
    cells["(with weak labels)"] = f"{counts['weak_images']:,}"
    for label, positives in counts["positives"].items():
        known = positives + counts["negatives"][label]
        cells[label] = f"{positives:,} ({positives / known:.1%})" if known else "unknown"
    return cells


def write_manifest(sets: dict[str, pd.DataFrame], orphans: dict[str, pd.DataFrame]) -> None:
    originals, tables = _originals(sets), []
    for name, images in sets.items():
        used = (images.excluded == "") | images.pool
        copy_of = images.exposure.map(originals).fillna("").astype(str)
        fates = {
            "set": name,
            "path": images.path,
            "outcome": images.outcome.where(images.outcome != "stored", "left out").mask(used, "used"),
            "reason": images.reason.where(images.reason != "", images.excluded),
            "split": images.split,
            "pool": images.pool.astype(int),
            "patient": images.patient.where(images.digest != "", ""),
            "digest": images.digest,
            "part": images.part.where(images.digest != "", ""),
            "labels": np.select([images.read, images.split != ""], ["radiologist", "weak"], ""),
            "study": images.study,
            "copy_of": copy_of.mask(copy_of == name + "/" + images.path, ""),
        } | {name: images[name] for name in HEADER_IDS}
        rows = orphans[name]
        reasons = NO_IMAGE + (" (row " + rows.row.astype(str) + ")").where(rows.row > 0, "")
        missing = {"set": name, "path": rows.key, "outcome": "missing", "reason": reasons, "pool": 0}
        tables += [pd.DataFrame(fates), pd.DataFrame(missing)]
    manifest = pd.concat(tables, ignore_index=True)
    manifest[_USERS_TEXT] = manifest[_USERS_TEXT].fillna("").map(as_text)
    with replacing(MANIFEST) as scratch:
        manifest.to_csv(scratch, index=False, encoding="utf-8")


def read_manifest() -> pd.DataFrame:
    """Every cell as text, without the apostrophes that keep a spreadsheet from running it."""
    manifest = pd.read_csv(MANIFEST, dtype=str, na_filter=False) if MANIFEST.is_file() else pd.DataFrame()
    if "part" not in manifest:
        raise SiaugError(f"{MANIFEST} is missing or out of date. `dvc repro split` makes it.")

    def as_given(cell: str) -> str:
        bare = re.sub("(^|;)'", r"\1", cell)
        return bare if as_text(bare) == cell else cell

    manifest[_USERS_TEXT] = manifest[_USERS_TEXT].map(as_given)
    return manifest


def _originals(sets: dict[str, pd.DataFrame]) -> pd.Series:
    """For each exposure, the file that stands for it: one that is judged or trained on, if there is any."""
    files = pd.concat(
        images[["exposure", "split", "excluded"]].assign(file=name + "/" + images.path)
        for name, images in sets.items()
    ).query("exposure != ''")
    files = files.iloc[
        np.lexsort([files.excluded != "", files.excluded.isin([COPY, HELD_OUT]), files.split == ""])
    ]
    return files.drop_duplicates("exposure").set_index("exposure").file
