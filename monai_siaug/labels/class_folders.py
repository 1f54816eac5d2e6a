"""Labels from a folder per class, perhaps below train/ and test/."""

import re

import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.labels.cells import NO_ANSWER, PARTS
from monai_siaug.labels.label_table import LabelTable, tidy
from monai_siaug.labels.lists import without_negation
from monai_siaug.labels.names import LABEL
from monai_siaug.labels.spelling import Speller
from monai_siaug.params.labels import Labels


def class_folders(files: pd.Series, settings: Labels) -> LabelTable | None:
    """None unless the folders are named after labels: one per patient must not pass for classes."""
    spell = Speller(settings)
    folders = files.str.replace(r"/?[^/]*$", "", regex=True)
    distinct = sorted(folders.unique().tolist())
    classes = _classes(distinct, spell)
    if not classes:
        return None
    names = without_negation(set(map(spell, classes.values())) - {""})
    if strays := sorted(
        {name for name in classes.values() if spell(name) in names and not spell.knows(name)}
    ):
        raise SiaugError(
            f"The folders {', '.join(strays)} lie beside folders named after findings. If they are classes "
            f"too, list them in labels.findings. If not, set labels.rename to {{{strays[0]}: ''}}, which "
            "leaves their images unlabelled."
        )
    found = folders.map({folder: spell(name) for folder, name in classes.items() if spell(name)})
    labels = {LABEL + name: (found == name).where(found.notna()) for name in names}
    parts = folders.map({folder: _part(folder) for folder in distinct})
    return LabelTable(
        tidy(pd.DataFrame({"key": files, "split": parts, **labels})),
        "file",
        "a folder per class",
        source="the folders' names",
    )


def _part(folder: str) -> str:
    return next((PARTS[name] for name in folder.casefold().split("/") if name in PARTS), "")


def _classes(folders: list[str], spell: Speller) -> dict[str, str]:
    """A folder's class is its innermost name that is a label, or else its name on the level of such names."""
    levels = {
        folder: [name for name in folder.split("/") if name and name.casefold() not in PARTS]
        for folder in folders
        if NO_ANSWER.isdisjoint(filter(None, folder.casefold().replace("_", " ").split("/")))
    }
    known = {folder: name for folder, names in levels.items() for name in names if spell.knows(name)}
    if not known:
        return {}
    depth = min(levels[folder].index(name) for folder, name in known.items())
    others = {
        folder: names[depth] for folder, names in levels.items() if folder not in known and len(names) > depth
    }
    classes = known | others
    numbered = any(re.search(r"\d", name) for name in others.values())
    few_others = len(set(others.values())) <= 2 * len(set(known.values()))
    return classes if few_others and not numbered and len(set(classes.values())) > 1 else {}
