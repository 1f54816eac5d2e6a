"""The model card. It holds counts and figures over many patients, and nothing about any one of them."""

import json
import re

import numpy as np

from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.export.validation import Cases
from monai_siaug.params.evidence import Export
from monai_siaug.report.exposure import Exposure
from monai_siaug.report.scoring import Units
from monai_siaug.report.verdict import MINED
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.metrics import label_aurocs

_CARD = """# Model card

A multi-label classifier of frontal chest X-rays: `{candidate}`, built on {encoders}. It reads {size} px
pictures from version {pipeline} of the pixel pipeline.

## Use

For research only. It is not a medical device, and must not guide the care of a patient. It was calibrated
and its thresholds were set on one data set, so check it with `siaug evaluate` before using it on another.

## Data

These are the workspace's parts at export. The last column comes from the model's own record of every stage,
pretraining included{doubt}. The model file holds that record as keyed pseudonyms.

{data}

## Validation

Macro AUROC on validation{folds} is {auroc:.3f}{mined}.
The same patients chose the model, so these figures flatter it.
Those of the test set, with intervals and subgroups, are in the workspace's `reports/report.html`.
A label that has too few cases, or is not shown to beat chance, gets probabilities but no verdicts.

{labels}

## Limits

- A picture with unfamiliarity above {limit:.3g}, somewhat over validation's 99th percentile, gets no verdicts
  from `siaug-score`{check}.
  A familiar picture can still come from patients or equipment that the model never met.
- The model repeats the mistakes of its labels, and may have learnt signs of treatment instead of disease.
- It knows only the labels above: low probabilities do not mean a normal film.

## Files

- `models/model.onnx` is within {parity:.0e} of torch's probabilities on validation images.
- {int8}

## Lineage

```json
{lineage}
```
"""


def _plain(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _label_table(info: ModelInfo, cases: Cases, unit: str) -> str:
    aurocs, rows = label_aurocs(cases.targets, cases.scores), []
    goals = Export(**info.lineage["parameters"]["export"]).targets(info.labels)
    columns = zip(info.labels, cases.targets.T, cases.scores.T, aurocs, goals, strict=True)
    for label, truth, scores, auroc, goal in columns:
        if (threshold := info.thresholds[label]) is None:
            figures = [info.no_verdict[label], "", "", "", ""]
        else:
            rates = np.mean(scores[truth == 1] >= threshold), np.mean(scores[truth == 0] < threshold)
            figures = [f"{auroc:.3f}", f"{threshold:.3g}", str(goal), *(f"{rate:.2f}" for rate in rates)]
        rows.append([_plain(label), f"{np.sum(truth == 1):,}", *figures])
    header = ["Label", f"Positive {unit}", "AUROC", "Threshold", "Set by", "Sensitivity", "Specificity"]
    return _table(header, rows)


def model_card(info: ModelInfo, cohorts: dict[str, Cohort], tuning: Cohort, cases: Cases, int8: str) -> str:
    """`cases` has the probabilities of `tuning`, and `int8` says what became of the INT8 model."""
    exposure, counts = Exposure.of(info), []
    for part, cohort in cohorts.items():
        known, patients = exposure.among(cohort.table, or_chosen=False), cohort.table.patient
        numbers = len(cohort), patients.nunique(), patients[known.rows].nunique()
        counts.append([part, *(f"{number:,}" for number in numbers)])
    return _CARD.format(
        candidate=info.candidate,
        encoders=", ".join(dict.fromkeys(_plain(each["name"]) for each in info.lineage["encoders"])),
        size=info.size,
        pipeline=info.pixel_pipeline,
        doubt=known.doubt and f", but {known.doubt}",
        data=_table(["Part", "Images", "Patients", "Patients that it trained on"], counts),
        auroc=info.validation_auroc,
        mined=f" {MINED}, as is every figure here" * info.mined_reference,
        folds=" and on training patients by cross-validation" * (len(tuning) > len(cohorts["validation"])),
        labels=_label_table(info, cases, Units(tuning).name),
        limit=info.unfamiliar_limit,
        check=", nor does one that fails the picture check" * bool(info.picture_faults),
        parity=info.parity_error,
        int8=int8,
        lineage=json.dumps(info.lineage, indent=2),
    )
