"""A small hospital on disk, and a model that reads its findings imperfectly."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd
from PIL import Image

from monai_siaug.params import Params
from tests.export.tiny_model import GRID, write_tiny_model

HOSTILE = "<script>$\\x$</script>"
LABELS = ["No Finding", "Edema", HOSTILE, "Hernia"]
SIZE = 32


def write_site(folder, patients, seed, labels=LABELS):
    """Each finding of LABELS brightens its own cell of a grid. Hernia is rare. Two images per patient.

    A label outside LABELS is drawn nowhere, but the patient is not normal.
    """
    random = np.random.default_rng(seed)
    (folder / "images").mkdir(parents=True)
    rows = []
    for patient in range(patients):
        present = {label: random.random() < (0.02 if label == "Hernia" else 0.35) for label in labels}
        present["No Finding"] = not any(present[label] for label in labels if label != "No Finding")
        details = {"patient_id": f"p{seed}-{patient}", "sex": "FM"[patient % 2], "age": 20 + patient % 50}
        for visit in range(2):
            cells = random.normal(110, 14, GRID * GRID)
            cells[: len(LABELS)] += [30 * present.get(label, 0) for label in LABELS]
            picture = np.kron(cells.reshape(GRID, GRID), np.ones((SIZE // GRID,) * 2))
            name = f"{seed}-{patient}-{visit}.png"
            Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(folder / "images" / name)
            rows.append({"file": name, **details} | {label: int(present[label]) for label in labels})
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)


def write_model(path, **info):
    thresholds = dict.fromkeys(LABELS, 0.48) | {"Hernia": None}
    weights = 200 * np.eye(len(LABELS), GRID * GRID)
    return write_tiny_model(path, LABELS, SIZE, weights=weights, thresholds=thresholds, **info)


def make_params(**sections):
    sets = {
        "home": {"role": "train", "images": "home/images", "labels": "home/labels.csv"},
        "away": {"role": "external", "images": "away/images", "labels": "away/labels.csv"},
    }
    defaults = {
        "labels": {"learn": LABELS},
        "split": {"validation": 0.3, "test": 0.5},
        "evaluate": {"resamples": 200},
    }
    return Params.checked({"data": {"size": SIZE, "sets": sets}, **defaults, **sections})


class Page(HTMLParser):
    """A page as a browser would parse it."""

    def __init__(self, file):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(file.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)
