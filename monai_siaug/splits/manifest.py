"""What the split stage tells the user: counts, the label balance, and each file's fate."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from monai_siaug.labels.names import LABEL, label_names
from monai_siaug.splits.joining import NO_IMAGE, exclusions
from monai_siaug.splits.partition import PARTS
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.spreadsheet import as_text


def describe(role: str, images: pd.DataFrame, orphans: pd.DataFrame) -> dict[str, Any]:
    parts = {}
    for part in PARTS if role != "pretrain" else []:
        here = images[images.part == part]
        parts[part] = {"images": len(here), "patients": here.patient.nunique()} | {
            kind: {label: int((here[LABEL + label] == value).sum()) for label in label_names(images)}
            for kind, value in (("positives", 1), ("negatives", 0))
        }
    used = images[images.pool if role == "pretrain" else images.part != ""]
    return {
        "role": role,
        "files": len(images),
        "excluded": exclusions(images, orphans),
        "without_patient_id": int((~used.identified).sum()),
        "parts": parts,
    }


def show(name: str, facts: dict[str, Any]) -> None:
    print(f"{name} ({facts['role']}): {facts['files']:,} files")
    for reason, count in facts["excluded"].items():
        print(f"  left out, {reason}: {count:,}")
    if parts := facts["parts"]:
        print(pd.DataFrame({part: _balance(counts) for part, counts in parts.items()}).to_string())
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
    for label, positives in counts["positives"].items():
        known = positives + counts["negatives"][label]
        cells[label] = f"{positives:,} ({positives / known:.1%})" if known else "unknown"
    return cells


def write_manifest(sets: dict[str, pd.DataFrame], orphans: dict[str, pd.DataFrame], file: Path) -> None:
    tables = []
    for name, images in sets.items():
        used = images.excluded == ""
        fates = {
            "set": name,
            "path": images.path,
            "outcome": images.outcome.where(images.outcome != "stored", "left out").mask(used, "used"),
            "reason": images.reason.where(images.reason != "", images.excluded),
            "split": images.part,
            "pool": images.pool.astype(int),
            "patient": images.patient.where(images.digest != "", ""),
            "digest": images.digest,
        }
        rows = orphans[name]
        reasons = NO_IMAGE + (" (row " + rows.row.astype(str) + ")").where(rows.row > 0, "")
        missing = {"set": name, "path": rows.key, "outcome": "missing", "reason": reasons, "pool": 0}
        tables += [pd.DataFrame(fates), pd.DataFrame(missing)]
    manifest = pd.concat(tables, ignore_index=True)
    manifest[["path", "reason"]] = manifest[["path", "reason"]].map(as_text)
    with replacing(file) as scratch:
        manifest.to_csv(scratch, index=False, encoding="utf-8")
