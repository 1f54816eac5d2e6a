"""A folder of small X-rays, a model and an output, as a user of the scorer has them."""

import csv
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.uid import DigitalXRayImageStorageForPresentation, generate_uid

from siaug_serving.cli import main
from tests.export.tiny_model import write_tiny_model

COMMAND = str(Path(sys.executable).with_name("siaug-score"))
LABELS = ["Mass", "Pleural Effusion"]


def picture(seed):
    """Spans 0 to 255 at the model's size, so that reading it changes no pixel."""
    rng = np.random.default_rng(seed)
    pixels = np.kron(rng.integers(40, 200, (4, 4)), np.ones((8, 8), int)) + rng.integers(0, 16, (32, 32))
    pixels[0, :2] = 0, 255
    return pixels.astype(np.uint8)


def write_png(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture(seed)).save(path, "PNG")
    return path


def write_dicom(path, seed=0, **tags):
    dataset = Dataset()
    dataset.SOPClassUID = DigitalXRayImageStorageForPresentation
    dataset.set_pixel_data(picture(seed), "MONOCHROME2", 8)
    dataset.update({"StudyInstanceUID": generate_uid(), "SeriesInstanceUID": generate_uid(), **tags})
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return dataset


def read_rows(file):
    with file.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, strict=True))


class Ward:
    def __init__(self, root, capsys):
        self.root, self.capsys = root, capsys
        self.inbox, self.output = root / "in box é", root / "scores.csv"
        self.model = write_tiny_model(root / "model.onnx", LABELS)
        self.studies = root / "studies.csv"
        self.files = [write_png(self.inbox / f"{seed}.png", seed) for seed in range(3)]

    def score(self, *options, inputs=None):
        arguments = [self.model, *(inputs or [self.inbox]), "-o", self.output, "--workers", 2, *options]
        code = main([str(argument) for argument in arguments])
        self.said = self.capsys.readouterr().err
        assert "Traceback" not in self.said, self.said
        return code

    def rows(self):
        rows = read_rows(self.output)
        by_name = {Path(row["path"]).name: row for row in rows}
        assert len(by_name) == len(rows)
        return by_name

    def timeless_rows(self, file=None):
        return [row | {"scored_at": ""} for row in read_rows(file or self.output)]

    def statuses(self):
        return {name: row["status"] for name, row in self.rows().items()}

    def promote(self, labels=LABELS):
        write_tiny_model(self.model, labels, seed=1)

    def kept_aside(self):
        return sorted(self.root.glob("scores.2*.csv"))
