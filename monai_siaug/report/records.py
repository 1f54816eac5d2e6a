"""The evidence for machines: metrics.json, and tables for `dvc plots` and spreadsheets."""

import csv
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.report.curves import KINDS, curves
from monai_siaug.report.evidence import Evidence, Finding
from monai_siaug.stats.intervals import Interval
from monai_siaug.stats.metrics import number
from monai_siaug.stats.subgroups import Subgroup
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.hashes import file_hash
from monai_siaug.storage.spreadsheet import as_text

FORMAT = 1


def _figures(figures: dict[str, Interval]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, (value, low, high) in figures.items():
        record |= {name: number(value), f"{name}_interval": [number(low), number(high)]}
    return record


def _row(row: Finding | Subgroup) -> dict[str, Any]:
    counts = {name: value for name, value in asdict(row).items() if name != "figures"}
    return counts | _figures(row.figures)


def record(evidence: Evidence) -> dict[str, Any]:
    """The detail is in lists, which `dvc metrics show` passes over, so that its table stays narrow."""
    counts = {"images": evidence.images, "patients": evidence.patients, "unfamiliar": evidence.unfamiliar}
    if evidence.units.name == "studies":
        counts["studies"] = len(evidence.scored.cohort)
    return {
        "macro_auroc": None,
        **_figures(evidence.figures),
        **counts,
        **({"reference": "mined from reports"} if evidence.mined else {}),
        "labels": [_row(finding) | {"too_few_cases": not finding.figures} for finding in evidence.findings],
        "unseen_labels": [_row(finding) for finding in evidence.unseen],
        "subgroups": [_row(subgroup) for subgroup in evidence.subgroups],
    }


def write_metrics(file: Path, model: OnnxModel, records: dict[str, Any], **identity: str | None) -> None:
    identity |= {"candidate": model.info.candidate, "sha256": file_hash(model.path)}
    text = json.dumps({"format": FORMAT, **records, "model": identity}, indent=2, allow_nan=False)
    with replacing(file) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def write_table(file: Path, header: list[str], rows: list[list[Any]]) -> None:
    with (
        replacing(file) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="replace") as table,
    ):
        csv.writer(table, lineterminator="\n").writerows([header, *rows])


def write_plot_tables(reports: Path, evidence: Evidence) -> None:
    folder = reports / "plots"
    labels = [as_text(label) for label in evidence.scored.labels]
    if evidence.mined:  # the plots of `dvc plots` have no other place to say so
        labels = [f"{label} (mined labels)" for label in labels]
    for name, kind in KINDS.items():
        points = [
            [labels[column], number(x), number(y)]
            for column, curve in curves(evidence, kind).items()
            for x, y in zip(*curve, strict=True)
        ]
        write_table(folder / f"{name}.csv", ["label", kind.x, kind.y], points)
    aurocs = [
        [labels[column], *map(number, evidence.findings[column].figures["auroc"])]
        for column in evidence.judged
    ]
    write_table(folder / "auroc.csv", ["label", "auroc", "low", "high"], aurocs)
