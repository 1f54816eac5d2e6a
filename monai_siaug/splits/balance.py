"""The paper's VinDr-Balanced: images with one of eight findings, and a fixed number of normal ones."""

import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.labels.names import LABEL
from monai_siaug.labels.spelling import NO_FINDING
from monai_siaug.splits.partition import withdraw
from monai_siaug.splits.sampling import draws

BALANCED_FINDINGS = [
    "Cardiomegaly", "Lung Opacity", "Nodule/Mass", "Pleural Effusion", "Pleural Thickening", "Pneumonia",
    "Pulmonary Fibrosis", "Tuberculosis",
]  # fmt: skip
BALANCED_NORMALS = {"train": 3000, "test": 500}


def balance(images: pd.DataFrame, name: str, seed: int) -> None:
    findings = [LABEL + label for label in BALANCED_FINDINGS if LABEL + label in images]
    if not findings or LABEL + NO_FINDING not in images:
        raise SiaugError(f"data.sets.{name}.balanced needs the labels of VinDr-CXR, such as {NO_FINDING}.")
    keep = (images[findings] == 1).any(axis=1)
    normal = images[(images[LABEL + NO_FINDING] == 1) & ~keep & (images.split != "")]
    side = normal.split.replace("validation", "train")
    lots = pd.Series(draws(normal.draw_id, f"balance {seed}"), normal.index)
    keep[normal.index] = lots.groupby(side).rank(method="first") <= side.map(BALANCED_NORMALS)
    withdraw(images, ~keep & (images.split != ""), "left out for balance")
