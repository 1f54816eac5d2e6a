"""Setting another product's scores beside the model's, on the very same images and findings."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from monai_siaug.errors import SiaugError
from monai_siaug.labels.attach import attach
from monai_siaug.labels.names import label_columns, label_names
from monai_siaug.labels.score_table import read_scores
from monai_siaug.params.labels import Labels
from monai_siaug.report.evidence import Rival
from monai_siaug.report.samples import Sample
from monai_siaug.report.scoring import Units, positions

UNSCORED = "the other product gave no score"
_IDS = ["path", "sop_instance_uid", "accession_number", "study_instance_uid"]


def with_scores(sample: Sample, file: Path, labels: list[str], settings: Labels) -> Sample:
    """The sample without the findings and cases that the file does not score. `labels` are the model's."""
    settings = settings.model_copy(update={"findings": [*labels, *settings.findings]})
    files = sample.files.loc[sample.cohort.table.digest, _IDS]
    told, _ = attach(files.reset_index(drop=True), [read_scores(file, settings)], settings)
    theirs, known = positions(label_names(told)), positions(sample.cohort.labels)
    shared = [label for label in labels if label.casefold() in theirs.keys() & known.keys()]
    if not shared:
        raise SiaugError(
            f"{file} scores {', '.join(label_names(told))}, and the model is judged here on "
            f"{', '.join(labels)}. Match them with --rename THEIRS=OURS."
        )
    scores = told[label_columns(told)].to_numpy(float)[:, [theirs[label.casefold()] for label in shared]]
    units = Units(sample.cohort)
    missing = np.isnan(units.join(scores, shared))[units.of_image]
    targets = sample.cohort.targets[:, [known[label.casefold()] for label in shared]]
    kept = np.flatnonzero(~missing.all(axis=1))
    cohort = replace(sample.cohort, labels=shared, targets=np.where(missing, np.nan, targets)).take(kept)
    aligned = np.full((len(kept), len(labels)), np.nan)
    aligned[:, [labels.index(label) for label in shared]] = scores[kept]
    unscored = len(sample.cohort) - len(kept)
    return sample._replace(
        cohort=cohort,
        sources=sample.sources | {"Other product": str(file.absolute())},
        excluded=sample.excluded | ({UNSCORED: unscored} if unscored else {}),
        rival=Rival("other_product", aligned),
    )
