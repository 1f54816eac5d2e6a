"""report.html, for the pipeline and for newly labelled data alike."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from markupsafe import Markup

from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.report.cases import cases
from monai_siaug.report.evidence import Evidence
from monai_siaug.report.page import write_page
from monai_siaug.report.plots import curve_plots
from monai_siaug.report.verdict import MINED_BANNER, Remark
from monai_siaug.stats.agreement import agreement
from monai_siaug.stats.metrics import CHANCE, MIN_PATIENTS
from monai_siaug.storage.hashes import file_hash


@dataclass(frozen=True)
class Story:
    """What the page says around the figures. The defaults are for data that took no part in training."""

    title: str
    headline: str
    remarks: list[Remark]
    resamples: int
    sources: dict[str, Any]  # as "sets" in cohort.json
    provenance: dict[str, str]
    banners: list[str] = field(default_factory=list)
    pool: str = ""  # what the model saw of it
    parts: dict[str, Any] = field(default_factory=dict)
    comparison: dict[str, Any] = field(default_factory=dict)
    history: dict[str, Markup] = field(default_factory=dict)


def _section(position: int, evidence: Evidence, model: OnnxModel) -> dict[str, Any]:
    return {
        "position": position,
        "evidence": evidence,
        "fingerprint": evidence.by_image.cohort.fingerprint()[:12],
        "aurocs": {
            finding.label: finding.figures["auroc"] for finding in evidence.findings if finding.figures
        },
        "plots": curve_plots(evidence) if evidence.judged else {},
        "cases": cases(model, evidence),
    }


def write_report(file: Path, model: OnnxModel, sets: list[Evidence], story: Story) -> None:
    """The first of `sets` is the one that the verdict is about."""
    sections = [_section(position, evidence, model) for position, evidence in enumerate(sets)]
    lowest = min([CHANCE, *(auroc.low for section in sections for auroc in section["aurocs"].values())])
    if sets[0].mined:
        story = replace(story, banners=[*story.banners, MINED_BANNER])
    write_page(
        file,
        "report.html",
        **vars(story),
        sets=sections,
        ticks=[tenth / 10 for tenth in range(math.floor(10 * lowest), 11)],
        model=model.info,
        sha256=file_hash(model.path),
        min_patients=MIN_PATIENTS,
        agreement=agreement,
    )
