"""Accuracy over time, from a sheet of audited cases or from reports, beside the test set's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monai_siaug.deployed.ledger import NO_VERDICT
from monai_siaug.deployed.study_rule import join_images
from monai_siaug.errors import SiaugError
from monai_siaug.labels.attach import attach, with_paths
from monai_siaug.labels.label_table import LabelTable
from monai_siaug.labels.names import LABEL, label_names
from monai_siaug.monitor.history import History
from monai_siaug.monitor.trends import FALSE_ALARM_CHANCE, positions_by
from monai_siaug.params.labels import Labels
from monai_siaug.stats.drift import z_limit
from monai_siaug.stats.intervals import TAIL, Bootstrap, Interval, interval
from monai_siaug.stats.metrics import well_supported
from monai_siaug.storage.json_file import read_json

RESAMPLES = 200
FEWEST_CASES = 100
AUROC, SENSITIVITY, SPECIFICITY, CALIBRATION = "auroc", "sensitivity", "specificity", "observed_to_expected"
Figures = dict[str, dict[str, Interval]]  # by finding, then by figure


@dataclass(frozen=True)
class Cases:
    """Labelled images, or studies where the labels belong to studies."""

    labels: list[str]
    periods: pd.Series
    patients: np.ndarray
    targets: np.ndarray
    probabilities: np.ndarray
    verdicts: np.ndarray  # NaN where the model gives none


@dataclass(frozen=True)
class Audit:
    mined: bool  # whether the labels are mined from reports
    cases: dict[pd.Period, pd.Series]  # the periods of the cases that each entry of `by_period` rests on
    by_period: dict[pd.Period, Figures]
    overall: Figures
    test: Figures
    notes: list[str]

    def falls(self, period: pd.Period) -> list[tuple[str, str]]:
        """The findings and figures that are below the test set's by more than chance.

        Mined labels are noisier than the test set's, so they would always show a fall.
        """
        pairs = {
            (label, name): (figures[name], self.test[label][name])
            for label, figures in self.by_period[period].items()
            for name in (AUROC, SENSITIVITY)
            if name in figures and name in self.test.get(label, {}) and not self.mined
        }
        # The intervals are lopsided, so each gives the side that faces the other.
        limit = z_limit(FALSE_ALARM_CHANCE * 2, len(pairs)) / z_limit(TAIL * 2, 1)
        return [
            key
            for key, (now, then) in pairs.items()
            if then.value - now.value > limit * np.hypot(now.high - now.value, then.value - then.low)
        ]


def audit(
    history: History,
    sheet: LabelTable,
    settings: Labels,
    pseudonym: Callable[[str], str],
    metrics: Path,
    mined: bool,
) -> Audit:
    cases, notes = _cases(history, replace(sheet, covers_more=True), settings, pseudonym)
    periods = _pooled(positions_by(cases.periods))
    test = _test_figures(metrics, history.model)
    if not test:
        notes.append("No test figures of this model were found. Name its metrics.json with --metrics.")
    return Audit(
        mined,
        {period: cases.periods.iloc[rows] for period, rows in periods.items()},
        {period: _figures(cases, rows) for period, rows in periods.items()},
        _figures(cases, np.arange(len(cases.periods))),
        test,
        notes,
    )


def _pooled(periods: dict[pd.Period, np.ndarray]) -> dict[pd.Period, np.ndarray]:
    """Audits are small, so a period with few cases takes in those before it."""
    pooled: list[tuple[pd.Period, np.ndarray]] = []
    for period, rows in reversed(periods.items()):
        if pooled and len(pooled[-1][1]) < FEWEST_CASES:
            period, later = pooled.pop()
            rows = np.r_[rows, later]
        pooled.append((period, rows))
    return dict(reversed(pooled))


def _cases(
    history: History, sheet: LabelTable, settings: Labels, pseudonym: Callable[[str], str]
) -> tuple[Cases, list[str]]:
    table, known = history.table, history.info["labels"]
    theirs = {name.casefold(): LABEL + name for name in label_names(sheet.rows)}
    columns = [number for number, label in enumerate(known) if label.casefold() in theirs]
    labels = [known[number] for number in columns]
    if not labels:
        raise SiaugError(
            f"The model predicts {', '.join(known)}, but {sheet.source} labels "
            f"{', '.join(label_names(sheet.rows))}. Match them with --rename THEIRS=OURS."
        )
    accessions = {pseudonym(key): key for key in sheet.rows.key[sheet.rows.keyed_by == "accession_number"]}
    files = (
        table[["sop_instance_uid", "study_instance_uid"]]
        .assign(
            # A name that several images have had says nothing of which one was audited.
            path=table.path.mask(table.path.duplicated(keep=False), table.index.map("?{}".format)),
            accession_number=[accessions.get(each, "") for each in table.accession],
        )
        .astype(str)
    )
    told, orphans = attach(files, [with_paths(sheet, files.path, Path("/"), settings)], settings)
    targets = told[[theirs[label.casefold()] for label in labels]].to_numpy(float)
    labelled = ~np.isnan(targets).all(axis=1)
    rows = np.flatnonzero(labelled & (table.status == "ok"))
    if not len(rows):
        raise SiaugError(f"No image that {sheet.source} labels has a verdict from {history.model}.")

    # The images that one row of the sheet names are one case.
    case = pd.factorize(told.key.iloc[rows])[0]
    first = rows[np.unique(case, return_index=True)[1]]
    marks = np.array(table.verdicts.iloc[rows].tolist(), f"S{len(known)}").view("S1").reshape(len(rows), -1)
    verdicts = np.where(marks == NO_VERDICT.encode(), np.nan, marks == b"1")
    scores = (
        join_images(each[:, columns], case, labels)[1] for each in (history.probabilities[rows], verdicts)
    )
    owners = table.patient.where(table.patient != "", told.patient.where(told.patient != "", told.key))
    cases = Cases(
        labels, table.period.iloc[first], pd.factorize(owners.iloc[first])[0], targets[first], *scores
    )
    return cases, [
        f"{len(first):,} labelled cases. Left out: {len(orphans):,} rows without a result of this model, and "
        f"{labelled.sum() - len(rows):,} images without a verdict."
    ]


def _figures(cases: Cases, rows: np.ndarray) -> Figures:
    """For each finding that has enough patients with and without it."""
    shown = well_supported(cases.targets[rows], cases.patients[rows])
    if not shown.any():
        return {}
    truth, scores, verdicts = (
        each[rows][:, shown] for each in (cases.targets, cases.probabilities, cases.verdicts)
    )
    bootstrap, judged = Bootstrap(cases.patients[rows], RESAMPLES), ~np.isnan(verdicts)
    columns = {
        AUROC: list(map(interval, bootstrap.areas(truth, scores)[0])),
        SENSITIVITY: bootstrap.proportions(verdicts == 1, (truth == 1) & judged),
        SPECIFICITY: bootstrap.proportions(verdicts == 0, (truth == 0) & judged),
        CALIBRATION: list(map(interval, bootstrap.ratios(truth == 1, scores * ~np.isnan(truth)))),
    }
    return {
        label: {name: column[number] for name, column in columns.items() if np.isfinite(column[number]).all()}
        for number, label in enumerate(np.array(cases.labels)[shown].tolist())
    }


def _test_figures(metrics: Path, model: str) -> Figures:
    record: dict[str, Any] = read_json(metrics) if metrics.exists() else {}
    if not f"sha256:{record.get('model', {}).get('sha256')}".startswith(model):
        return {}
    return {
        row["label"]: {
            name: Interval(row[name], *row[f"{name}_interval"])
            for name in (AUROC, SENSITIVITY, SPECIFICITY)
            if row.get(name) is not None
        }
        for row in record["test"]["labels"]
    }
