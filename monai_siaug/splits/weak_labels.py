"""Labels from reports or another labeller: they fill what a radiologist left open, in training only."""

from typing import Any

import pandas as pd

from monai_siaug.labels.names import LABEL, label_columns, label_names
from monai_siaug.params.data import Split
from monai_siaug.splits.joining import WEAK
from monai_siaug.splits.sampling import in_fraction

_CELLS = {"both": (1, 1), "neither": (0, 0), "radiologist_only": (1, 0), "weak_only": (0, 1)}


def thin(images: pd.DataFrame, settings: Split) -> None:
    """Images that lose a radiologist's labels to `label_fraction` stay in the pool, and keep weak ones."""
    train, labels = images[(images.split == "train") & images.read], label_columns(images)
    kept = in_fraction(train, train[labels].to_numpy(), settings.label_fraction, settings.seed)
    images.loc[train.index[~kept], labels] = float("nan")
    images.loc[train.index[~kept], "split"] = ""


def add_weak_labels(images: pd.DataFrame) -> None:
    """An image is `weak` if any of its labels is, so that the others can safely be judged on."""
    labels = label_columns(images)
    mined = images.reindex(columns=[WEAK + name for name in label_names(images)]).set_axis(labels, axis=1)
    trains = (images.part == "train") & (images.excluded == "")
    filled = (images[labels].isna() & mined.notna()).mul(trains, axis=0)
    images[labels] = images[labels].mask(filled, mined).astype("float32")
    images["split"] = images.split.mask(filled.any(axis=1), "train")
    images["weak"] |= filled.any(axis=1)


def agreement(images: pd.DataFrame) -> dict[str, Any]:
    """How often the two kinds call each finding present, wherever there are both."""
    both = images[images.read & (images.excluded == "")]
    if by_study := bool(len(both) and both.by_study.all()):
        both = both.drop_duplicates("study")
    counts = {
        name: {
            cell: int(((both[LABEL + name] == theirs) & (both[WEAK + name] == mined)).sum())
            for cell, (theirs, mined) in _CELLS.items()
        }
        for name in label_names(both)
        if WEAK + name in both
    }
    return {
        "reference": "weak" if images.labelled.any() and not images.read.any() else "radiologist",
        "agreement": {name: cells for name, cells in counts.items() if any(cells.values())},
        "agreement_of": "studies" if by_study else "images",
    }
