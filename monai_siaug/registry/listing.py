"""Versions, stages and metrics side by side."""

from datetime import date
from pathlib import Path

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.registry.history import open_history
from monai_siaug.report.verdict import MINED

_HEADER = [
    "version",
    "stages",
    "validation AUROC",
    "test AUROC",
    "labels",
    "candidate",
    "registered",
    "commit",
    "SHA-256",
]


def listing(repo: str | Path = ".") -> str:
    with open_history(repo) as history:
        versions = list(history.versions.values())
    notes, held = [history.repository.outage], {}
    for stage in sorted(history.changes):
        try:
            held[stage] = history.holder(stage), history.line(stage)[-1].record
        except SiaugError as error:
            notes.append(str(error))
    if not versions:
        return "No version is registered. `siaug registry register` adds the exported model."
    rows = [_HEADER]
    for version in reversed(versions):
        record = version.record
        aurocs = [record.get(f"{part}_auroc") for part in ("validation", "test")]
        mined = "*" * record.get("mined_reference", False)
        cells = [
            version.name,
            ", ".join(stage for stage, (holder, _) in held.items() if holder == version),
            *("" if auroc is None else f"{auroc:.3f}{mined}" for auroc in aurocs),
            str(len(record.get("labels", [])) or ""),
            record.get("candidate", "") + ", calibrated" * ("folder" in record),
            str(date.fromtimestamp(version.tag.time)),
            version.commit[:7],
            record.get("files", {}).get(paths.ONNX_IN_BUNDLE.as_posix(), "")[:12],
        ]
        rows.append([cell or "-" for cell in cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    if any(version.record.get("mined_reference") for version in versions):
        lines.append(f"* {MINED}, not a radiologist's")
    for stage, (holder, promotion) in held.items():
        if promotion.get("override"):
            lines.append(f"{holder.name} is in {stage} by override: {promotion['override']}")
        elif "checks" not in promotion:
            lines.append(f"{holder.name} is in {stage} without having gone through the gate.")
    return "\n".join([*lines, *filter(None, notes)])
