"""Whether the model serves each sex, age, view and manufacturer as well as it serves everyone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from monai_siaug.stats.intervals import Bootstrap, Interval, interval
from monai_siaug.stats.metrics import well_supported

AGE_EDGES = [0, 18, 40, 60, 80, np.inf]
AGE_BANDS = ["under 18", "18 to 39", "40 to 59", "60 to 79", "80 and over"]
MOST_GROUPS = 8
UNRECORDED = "not recorded"


@dataclass(frozen=True)
class Subgroup:
    attribute: str
    group: str
    images: int
    patients: int
    labels: int  # how many have enough cases in this group
    figures: dict[str, Interval]  # empty when none has


def _largest(column: pd.Series) -> pd.Categorical:
    column = column.replace("", None)
    largest = sorted(column.value_counts().index[:MOST_GROUPS])
    named = column.where(column.isin(largest) | column.isna(), "all others")
    return pd.Categorical(named, list(dict.fromkeys([*largest, "all others"])))


def _groupings(table: pd.DataFrame) -> dict[str, pd.Categorical]:
    return {
        "Sex": _largest(table["sex"].replace({"F": "female", "M": "male"})),
        "Age": pd.Categorical(pd.cut(table["age"], AGE_EDGES, right=False, labels=AGE_BANDS)),
        "View": _largest(table["view"]),
        "Manufacturer": _largest(table["manufacturer"]),
    }


def _figures(
    targets: np.ndarray, scores: np.ndarray, everyone: np.ndarray, bootstrap: Bootstrap
) -> tuple[int, dict[str, Interval]]:
    # Groups differ in which labels they can judge, so each is set against everyone on its own labels.
    supported = well_supported(targets, bootstrap.patients)
    if not supported.any():
        return 0, {}
    macro = bootstrap.areas(targets[:, supported], scores[:, supported])[0].mean(axis=0)
    difference = macro - everyone[supported].mean(axis=0)
    return int(supported.sum()), {"macro_auroc": interval(macro), "difference": interval(difference)}


def subgroups(
    table: pd.DataFrame, targets: np.ndarray, scores: np.ndarray, everyone: np.ndarray, bootstrap: Bootstrap
) -> list[Subgroup]:
    """`everyone` is the whole set's AUROCs under this bootstrap. An attribute nobody recorded is left out."""
    found = []
    for attribute, grouping in _groupings(table).items():
        if grouping.isna().all():
            continue
        groups = [(name, grouping == name) for name in grouping.categories] + [(UNRECORDED, grouping.isna())]
        for group, inside in groups:
            if inside.any():
                labels, figures = _figures(
                    np.where(inside[:, None], targets, np.nan), scores, everyone, bootstrap
                )
                patients = table["patient"][inside].nunique()
                found.append(Subgroup(attribute, group, int(inside.sum()), patients, labels, figures))
    return found
