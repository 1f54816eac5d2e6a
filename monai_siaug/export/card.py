"""The model card. It holds counts and figures over many patients, and nothing about any one of them."""

import json
import re

import numpy as np

from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.metrics import label_aurocs

_CARD = """# Model card

A multi-label classifier of frontal chest X-rays: `{candidate}`, a {encoder} that reads {size} px pictures.

## Use

For research only. It is not a medical device, and must not guide the care of a patient. It was calibrated
and its thresholds were set on one data set, so check it with `siaug evaluate` before using it on another.

## Data

No patient is in two of training, validation and test. Pretraining leaves out the last two.

{data}

## Validation

Macro AUROC is {auroc:.3f}. Validation also chose the model, so these figures flatter it; those of the test
set, with intervals and subgroups, are in the workspace's `reports/report.html`. Thresholds are at
{rule}. A label with too few cases gets probabilities but no verdicts.

{labels}

## Limits

- A picture with unfamiliarity above {limit:.3g}, just over validation's 99th percentile, gets no verdicts
  from `siaug-score`. A familiar picture can still come from patients or equipment that the model never met.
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


def _label_rows(info: ModelInfo, validation: Cohort, probabilities: np.ndarray) -> list[list[str]]:
    rows = []
    aurocs = label_aurocs(validation.targets, probabilities)
    for label, truth, scores, auroc in zip(
        info.labels, validation.targets.T, probabilities.T, aurocs, strict=True
    ):
        if (threshold := info.thresholds[label]) is None:
            rows.append([_plain(label), "too few cases", "", "", "", ""])
            continue
        sensitivity, specificity = (
            np.mean(scores[truth == 1] >= threshold),
            np.mean(scores[truth == 0] < threshold),
        )
        figures = [f"{auroc:.3f}", f"{threshold:.3g}", f"{sensitivity:.2f}", f"{specificity:.2f}"]
        rows.append([_plain(label), f"{np.sum(truth == 1):,}", *figures])
    return rows


def model_card(info: ModelInfo, cohorts: dict[str, Cohort], probabilities: np.ndarray, int8: str) -> str:
    """`probabilities` are those of validation, and `int8` says what became of the INT8 model."""
    settings = info.lineage["parameters"]
    target = settings["export"]["target_sensitivity"]
    counts = [
        [part, f"{len(cohort):,}", f"{cohort.table.patient.nunique():,}"] for part, cohort in cohorts.items()
    ]
    return _CARD.format(
        candidate=info.candidate,
        encoder=settings["model"]["encoder"],
        size=info.size,
        data=_table(["Part", "Images", "Patients"], counts),
        auroc=info.validation_auroc,
        rule="Youden's point" if target is None else f"a sensitivity of {target:g}",
        labels=_table(
            ["Label", "Positive images", "AUROC", "Threshold", "Sensitivity", "Specificity"],
            _label_rows(info, cohorts["validation"], probabilities),
        ),
        limit=info.unfamiliar_limit,
        parity=info.parity_error,
        int8=int8,
        lineage=json.dumps(info.lineage, indent=2),
    )
