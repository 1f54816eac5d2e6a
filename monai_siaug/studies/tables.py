"""A study's rows as figures with 95% intervals."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.intervals import Bootstrap, interval
from monai_siaug.stats.metrics import hamming_errors, label_aurocs, ranking_errors, well_supported
from monai_siaug.studies.cells import Cells, scored_name
from monai_siaug.studies.designs import Row

METRICS = ("macro_auroc", "hamming_loss", "ranking_error")
# Rows compete only with those that have the same task and the same labels to learn it from.
CONTEST = ("tested on", "trained on", "findings", "labels used")


def measure(rows: list[Row], cells: Cells, resamples: int) -> pd.DataFrame:
    """The rows' names, then `status`, then the figures. All but `validation_auroc` are on test."""
    table = pd.DataFrame([row.names | _figures(row, cells, resamples) for row in rows])
    for column in (
        "validation_auroc",
        *(f"{name}{end}" for name in METRICS for end in ("", "_low", "_high")),
    ):
        table[column] = table.get(column, np.nan)
    contests = [table[name] for name in CONTEST if name in table] or [np.zeros(len(table))]
    best = table.validation_auroc.groupby(contests).transform("max")
    table.insert(list(table).index("status") + 1, "winner", table.validation_auroc == best)
    return table


def _figures(row: Row, cells: Cells, resamples: int) -> dict[str, Any]:
    results = cells.results(row.cell)
    if "failure" in results:
        return {"status": str(results["failure"])}

    def supported(
        part: str, site: str | None, wanted: list[str] | None
    ) -> tuple[Cohort, list[str], Any, Any]:
        cohort, learnt = cells.cohorts[scored_name(part, site)], results["labels"].tolist()
        enough = well_supported(cohort.targets, cohort.table.patient)
        names = [
            name
            for name, usable in zip(cohort.labels, enough, strict=True)
            if usable and name in learnt and name in (wanted or learnt)
        ]
        logits = results[scored_name(part, site)][:, [learnt.index(name) for name in names]]
        return cohort, names, cohort.targets[:, [cohort.labels.index(name) for name in names]], logits

    test, names, targets, logits = supported("test", row.tested_on, row.labels)
    if not names:
        return {"status": "too few cases"}
    validation = label_aurocs(*supported("validation", row.cell.site, None)[2:])
    figures = {"status": "ok", "labels": len(names), "validation_auroc": validation.mean()}
    bootstrap = Bootstrap(test.table.patient, resamples)
    aurocs = bootstrap.areas(targets, logits)[0]
    errors = [hamming_errors(targets, expit(logits)), ranking_errors(targets, logits)]
    shares = bootstrap.ratios(*(np.stack(side, axis=1) for side in zip(*errors, strict=True)))
    for name, draws in zip(
        (*METRICS, *(f"auroc {name}" for name in names)), (aurocs.mean(0), *shares, *aurocs), strict=True
    ):
        figures |= dict(zip((name, f"{name}_low", f"{name}_high"), interval(draws), strict=True))
    return figures
