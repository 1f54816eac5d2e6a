"""One spelling for each label, so that sites are compared by name."""

import re
from collections.abc import Iterable

from monai_siaug.labels.finding_words import is_one_finding
from monai_siaug.labels.sheet import plain
from monai_siaug.params.labels import Labels

NO_FINDING = "No Finding"
_STANDARD = [
    "Aortic Enlargement", "Atelectasis", "Calcification", "Cardiomegaly", "Clavicle Fracture",
    "Consolidation", "COPD", "COVID-19", "Edema", "Emphysema", "Enlarged Cardiomediastinum", "Enlarged PA",
    "Fracture", "Hernia", "ILD", "Infiltration", "Lung Cavity", "Lung Cyst", "Lung Lesion", "Lung Opacity",
    "Lung Tumor", "Mass", "Mediastinal Shift", NO_FINDING, "Nodule", "Nodule/Mass", "Other Disease",
    "Other Lesion", "Pleural Effusion", "Pleural Other", "Pleural Thickening", "Pneumonia", "Pneumothorax",
    "Pulmonary Fibrosis", "Rib Fracture", "Support Devices", "Tuberculosis",
]  # fmt: skip
_SYNONYMS = {
    "airspaceopacity": "Lung Opacity",
    "effusion": "Pleural Effusion",
    "fibrosis": "Pulmonary Fibrosis",
    "nofindings": NO_FINDING,
    "normal": NO_FINDING,
    "oedema": "Edema",
    "otherdiseases": "Other Disease",
}
_KNOWN = {plain(name): name for name in _STANDARD} | _SYNONYMS


def _identity(name: str) -> str:
    return _KNOWN.get(plain(name), " ".join(name.replace("_", " ").split())).casefold()


class Speller:
    """Spells names by the user's `rename`, then our standard, then as `learn` or the first table had them."""

    def __init__(self, settings: Labels, usual: Iterable[str] = ()) -> None:
        self._rename = {_identity(old): new for old, new in settings.rename.items()}
        self._spellings: dict[str, str] = {}
        for name in [*usual, *settings.learn, *settings.findings, *settings.rename.values()]:
            self._spellings.setdefault(_identity(name), name.strip())
        self._named = set(self._spellings) | set(self._rename)

    def __call__(self, name: str) -> str:
        """The empty string for a name that the user renamed to nothing."""
        name = self._rename.get(_identity(name), name)
        return _KNOWN.get(plain(name)) or self._spellings.setdefault(_identity(name), name.strip())

    def knows(self, name: str) -> bool:
        """Whether this is one finding and nothing else. `-edema` and `edema (-)` may well deny it."""
        if not re.fullmatch(r"[^\W_]([\w /-]*[^\W_])?", name):
            return self.names(name) and plain(name) not in _KNOWN
        return self.names(name) or plain(name) in _KNOWN or is_one_finding(name)

    @staticmethod
    def is_standard(name: str) -> bool:
        return plain(name) in _KNOWN

    def names(self, name: str) -> bool:
        """Whether the user's settings name it."""
        return _identity(name) in self._named
