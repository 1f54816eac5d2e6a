"""Running the exported file on a cohort, and matching its labels to the cohort's by name."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from tqdm import tqdm

from monai_siaug.deployed import picture_faults
from monai_siaug.deployed.model_file import PROBABILITIES, UNFAMILIARITY, ModelInfo, OnnxModel
from monai_siaug.deployed.study_rule import join_images
from monai_siaug.errors import SiaugError
from monai_siaug.labels.spelling import NO_FINDING
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.metrics import patient_numbers

BATCH = 16


def positions(labels: list[str]) -> dict[str, int]:
    return {label.casefold(): position for position, label in enumerate(labels)}


class Units:
    """What the labels were given for: a study where they belong to studies, and otherwise an image."""

    def __init__(self, cohort: Cohort) -> None:
        table = cohort.table
        self.name = "studies" if table.by_study.any() else "images"
        self.of_image = patient_numbers(table.study.where(table.by_study, table.digest))
        self.firsts = np.unique(self.of_image, return_index=True)[1]

    def all(self, images: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_image, ~images) == 0

    def join(self, values: np.ndarray, labels: list[str], refused: np.ndarray | None = None) -> np.ndarray:
        """By the scorer's rule. An image that it refused counts only where its study has no other."""
        if refused is not None:
            values = np.where((refused & ~self.all(refused)[self.of_image])[:, None], np.nan, values)
        return join_images(values, self.of_image, labels)[1]


@dataclass(frozen=True, eq=False)
class Scored:
    """The arrays have a column for each of `labels`: the model's labels that the cohort has too."""

    cohort: Cohort
    labels: list[str]
    model_columns: list[int]
    targets: np.ndarray
    probabilities: np.ndarray
    thresholds: list[float | None]
    unfamiliar: np.ndarray  # or at fault in the picture check: the scorer gives it no verdict

    @property
    def normal(self) -> int | None:
        """The column of No Finding."""
        return positions(self.labels).get(NO_FINDING.casefold())

    def by(self, units: Units) -> Self:
        """A row for each unit, which its first image stands for in the cohort."""
        return replace(
            self,
            cohort=self.cohort.take(units.firsts),
            targets=units.join(self.targets, self.labels),
            probabilities=units.join(self.probabilities, self.labels, self.unfamiliar),
            unfamiliar=units.all(self.unfamiliar),
        )


class Answers(NamedTuple):
    """A model's outputs, with a row for each image."""

    probabilities: np.ndarray
    distances: np.ndarray
    faulty: np.ndarray
    drift: np.ndarray | None = None

    def refused(self, limit: float) -> np.ndarray:
        return (self.distances > limit) | self.faulty


def answers(model: OnnxModel, cohort: Cohort, title: str) -> Answers:
    if not len(cohort):
        raise SiaugError(f"{title} has no labelled images.")
    if cohort.size != model.info.size:
        raise SiaugError(
            f"{model.path} takes {model.info.size} px pictures but the store holds {cohort.size} px. "
            "Run `dvc repro`."
        )
    wanted = (PROBABILITIES, UNFAMILIARITY, picture_faults.OUTPUT, picture_faults.DRIFT)
    names = [output.name for output in model.session.get_outputs() if output.name in wanted]
    batches = np.split(np.arange(len(cohort)), range(BATCH, len(cohort), BATCH))
    outputs = [
        model.run(cohort.pictures(batch), names)
        for batch in tqdm(batches, desc=title, unit="batch", disable=None, leave=False)
    ]
    found = dict(zip(names, map(np.concatenate, zip(*outputs, strict=True)), strict=True))
    if not np.isfinite(found[PROBABILITIES]).all():
        raise SiaugError(f"{model.path} gives probabilities that are not numbers. Export it again.")
    faulty = np.zeros(len(cohort), bool)
    if faults := model.info.picture_faults:
        faulty = np.array(picture_faults.reasons(faults, found[picture_faults.OUTPUT])) != ""
    return Answers(found[PROBABILITIES], found[UNFAMILIARITY], faulty, found.get(picture_faults.DRIFT))


def matched(info: ModelInfo, cohort: Cohort, found: Answers) -> Scored:
    in_cohort = positions(cohort.labels)
    columns = [column for column, label in enumerate(info.labels) if label.casefold() in in_cohort]
    labels = [info.labels[column] for column in columns]
    return Scored(
        cohort=cohort,
        labels=labels,
        model_columns=columns,
        targets=cohort.targets[:, [in_cohort[label.casefold()] for label in labels]],
        probabilities=found.probabilities[:, columns],
        thresholds=[info.thresholds.get(label) for label in labels],
        unfamiliar=found.refused(info.unfamiliar_limit),
    )


def score(model: OnnxModel, cohort: Cohort, title: str) -> Scored:
    return matched(model.info, cohort, answers(model, cohort, title))
