"""Every figure for one model on one set of images. A figure with too few cases behind it is absent."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from monai_siaug.report.scoring import Scored, Units, positions
from monai_siaug.stats.intervals import Bootstrap, Interval, interval
from monai_siaug.stats.metrics import hamming_errors, patients_with, ranking_errors, well_supported
from monai_siaug.stats.subgroups import Subgroup, subgroups


class Rival(NamedTuple):
    name: Literal["baseline", "other_product"]
    scores: np.ndarray  # [images, labels], in the order of the model's labels


@dataclass(frozen=True)
class Finding:
    label: str
    positives: int
    negatives: int
    positive_patients: int
    threshold: float | None
    figures: dict[str, Interval]


@dataclass(frozen=True, eq=False)
class Evidence:
    title: str
    by_image: Scored
    units: Units
    scored: Scored  # with a row for each unit
    patients: int
    figures: dict[str, Interval]
    findings: list[Finding]  # one for each of scored.labels
    unseen: list[Finding]  # labelled here, but not among the model's outputs
    subgroups: list[Subgroup]

    @property
    def images(self) -> int:
        return len(self.by_image.cohort)

    @property
    def mined(self) -> bool:
        return bool(self.scored.cohort.table.weak.any())

    @property
    def unfamiliar(self) -> int:
        return int(self.by_image.unfamiliar.sum())

    @property
    def judged(self) -> list[int]:
        """The columns with enough cases."""
        return [column for column, finding in enumerate(self.findings) if finding.figures]


def _finding(
    label: str, truth: np.ndarray, patients: np.ndarray, threshold: float | None, figures: dict[str, Interval]
) -> Finding:
    positive_patients = int(patients_with(truth[:, None] == 1, patients)[0])
    return Finding(
        label, int((truth == 1).sum()), int((truth == 0).sum()), positive_patients, threshold, figures
    )


def _operating_points(scored: Scored, bootstrap: Bootstrap) -> dict[str, list[Interval]]:
    cuts = np.array(scored.thresholds, dtype=float)  # None becomes NaN, which is neither above nor below
    called, cleared = scored.probabilities >= cuts, scored.probabilities < cuts
    present, absent = scored.targets == 1, scored.targets == 0
    decided = (called | cleared) & (present | absent)
    return {
        "sensitivity": bootstrap.proportions(called, present & decided),
        "specificity": bootstrap.proportions(cleared, absent & decided),
        "ppv": bootstrap.proportions(present, called & decided),
        "npv": bootstrap.proportions(absent, cleared & decided),
    }


def _unseen(scored: Scored, bootstrap: Bootstrap) -> list[Finding]:
    """The model cannot name these, but it can be asked to tell them from images with no finding."""
    seen, normal = positions(scored.labels), scored.normal
    findings = []
    for label, truth in zip(scored.cohort.labels, scored.cohort.targets.T, strict=True):
        if label.casefold() in seen:
            continue
        figures = {}
        if normal is not None:
            contrast = np.select([truth == 1, scored.targets[:, normal] == 1], [1, 0], np.nan)[:, None]
            if well_supported(contrast, bootstrap.patients)[0]:
                draws = bootstrap.areas(contrast, -scored.probabilities[:, [normal]])
                figures["auroc_against_normal"] = interval(draws[0, 0])
        findings.append(_finding(label, truth, bootstrap.patients, None, figures))
    return findings


def _defined(figures: dict[str, Interval]) -> dict[str, Interval]:
    return {name: figure for name, figure in figures.items() if not np.isnan(figure).any()}


def gather(title: str, by_image: Scored, resamples: int, rival: Rival | None = None) -> Evidence:
    units = Units(by_image.cohort)
    scored = by_image.by(units)
    table, targets, probabilities = scored.cohort.table, scored.targets, scored.probabilities
    bootstrap = Bootstrap(table["patient"], resamples)
    supported = well_supported(targets, bootstrap.patients)

    aurocs, precisions = bootstrap.areas(targets, probabilities)
    draws = {"auroc": aurocs, "average_precision": precisions}
    if rival is not None:
        theirs = bootstrap.areas(targets, units.join(rival.scores[:, scored.model_columns], scored.labels))[0]
        draws |= {f"auroc_of_{rival.name}": theirs, f"auroc_over_{rival.name}": aurocs - theirs}
    by_label = {name: [interval(label) for label in labels] for name, labels in draws.items()}
    by_label |= _operating_points(scored, bootstrap)

    overall = {}
    if supported.any():
        overall = {
            f"macro_{name}": interval(labels[supported].mean(axis=0)) for name, labels in draws.items()
        }
    losses = {"hamming_loss": hamming_errors(targets, probabilities)}
    if len(scored.labels) > 1:
        losses["ranking_error"] = ranking_errors(targets, probabilities)
    for name, (errors, counted) in losses.items():
        overall[name] = interval(bootstrap.ratios(errors[:, None], counted[:, None])[0])

    findings = []
    for column, (label, threshold) in enumerate(zip(scored.labels, scored.thresholds, strict=True)):
        figures = {name: labels[column] for name, labels in by_label.items() if supported[column]}
        findings.append(_finding(label, targets[:, column], bootstrap.patients, threshold, _defined(figures)))
    return Evidence(
        title=title,
        by_image=by_image,
        units=units,
        scored=scored,
        patients=bootstrap.count,
        figures=_defined(overall),
        findings=findings,
        unseen=_unseen(scored, bootstrap),
        subgroups=subgroups(table, targets, probabilities, aurocs, bootstrap),
    )
