"""Running the exported file on a cohort, and matching its labels to the cohort's by name."""

from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from monai_siaug.deployed.model_file import PROBABILITIES, UNFAMILIARITY, OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.labels.spelling import NO_FINDING
from monai_siaug.splits.cohort import Cohort

BATCH = 16


def positions(labels: list[str]) -> dict[str, int]:
    return {label.casefold(): position for position, label in enumerate(labels)}


@dataclass(frozen=True, eq=False)
class Scored:
    """The arrays have a column for each of `labels`: the model's labels that the cohort has too."""

    cohort: Cohort
    labels: list[str]
    model_columns: list[int]
    targets: np.ndarray
    probabilities: np.ndarray
    thresholds: list[float | None]
    unfamiliar: np.ndarray

    @property
    def normal(self) -> int | None:
        """The column of No Finding."""
        return positions(self.labels).get(NO_FINDING.casefold())


def score(model: OnnxModel, cohort: Cohort, title: str) -> Scored:
    if not len(cohort):
        raise SiaugError(f"{title} has no labelled images.")
    if cohort.size != model.info.size:
        raise SiaugError(
            f"{model.path} takes {model.info.size} px pictures but the store holds {cohort.size} px. "
            "Run `dvc repro`."
        )
    batches = np.split(np.arange(len(cohort)), range(BATCH, len(cohort), BATCH))
    outputs = [
        model.run(cohort.pictures(batch), (PROBABILITIES, UNFAMILIARITY))
        for batch in tqdm(batches, desc=title, unit="batch", disable=None, leave=False)
    ]
    probabilities, unfamiliarity = (np.concatenate(output) for output in zip(*outputs, strict=True))
    if not np.isfinite(probabilities).all():
        raise SiaugError(f"{model.path} gives probabilities that are not numbers. Export it again.")

    in_cohort = positions(cohort.labels)
    columns = [column for column, label in enumerate(model.info.labels) if label.casefold() in in_cohort]
    labels = [model.info.labels[column] for column in columns]
    return Scored(
        cohort=cohort,
        labels=labels,
        model_columns=columns,
        targets=cohort.targets[:, [in_cohort[label.casefold()] for label in labels]],
        probabilities=probabilities[:, columns],
        thresholds=[model.info.thresholds.get(label) for label in labels],
        unfamiliar=unfamiliarity > model.info.unfamiliar_limit,
    )
