"""Labels from a folder per class, perhaps below train/ and test/."""

import re

import pandas as pd

from monai_siaug.datasets.columns import PARTS
from monai_siaug.datasets.label_table import MAX_LABELS, LabelTable, tidy
from monai_siaug.datasets.spelling import Speller
from monai_siaug.datasets.split_file import LABEL
from monai_siaug.params import Labels

NO_CLASS = {"unlabelled", "unlabeled", "unknown"}


def class_folders(files: pd.Series, settings: Labels) -> LabelTable | None:
    """None unless the folders are named after labels: one per patient or per day must not pass for classes."""
    spell = Speller(settings)
    folders = files.str.replace(r"/?[^/]*$", "", regex=True)
    levels = {folder: folder.split("/") for folder in folders.unique().tolist()}
    parts = {
        folder: next((PARTS[n.casefold()] for n in names if n.casefold() in PARTS), "")
        for folder, names in levels.items()
    }
    levels = {
        folder: [name for name in names if name and name.casefold() not in PARTS]
        for folder, names in levels.items()
    }
    for depth in range(max(map(len, levels.values()), default=0)):
        classes = {
            folder: names[depth]
            for folder, names in levels.items()
            if len(names) > depth and names[depth].casefold() not in NO_CLASS
        }
        one_above = len(set(classes.values())) == 1 and any(
            len(names) > depth + 1 for names in levels.values()
        )
        if not one_above and _are_classes(set(classes.values()), spell):
            found = folders.map({folder: spell(name) for folder, name in sorted(classes.items())}).replace(
                "", None
            )
            labels = {LABEL + name: (found == name).where(found.notna()) for name in found.dropna().unique()}
            rows = pd.DataFrame({"key": files, "split": folders.map(parts), **labels})
            return LabelTable(tidy(rows), "file", "a folder per class")
    return None


def _are_classes(names: set[str], spell: Speller) -> bool:
    others = [name for name in names if not spell.knows(name)]
    known = len(names) - len(others)
    numbered = any(re.search(r"\d", name) for name in others)
    return 0 < known <= MAX_LABELS and len(others) <= 2 * known and not numbered
