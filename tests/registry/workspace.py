"""A real Git and DVC workspace whose exported models are tiny."""

import json
import subprocess
from pathlib import Path

import numpy as np
from dvc.repo import Repo

from monai_siaug import paths
from monai_siaug.export.lineage import lineage
from monai_siaug.params import load_params
from monai_siaug.registry.register import register
from monai_siaug.storage.hashes import file_hash
from tests.export.small_data import LABELS, SIZE, draw, write_splits, write_store
from tests.export.tiny_model import write_tiny_model

MODEL = paths.CLASSIFIER / paths.ONNX_IN_BUNDLE
PARAMS = """\
data: {size: 32, sets: {hospital: {role: train, images: /archive/ward 7}}}
evaluate: {resamples: 200}
gate: {min_auroc: 0.7}
"""
PIPELINE = """\
stages:
  ingest: {cmd: siaug ingest, outs: [{data/store: {push: false}}]}
  split: {cmd: siaug split, outs: [data/splits]}
  export: {cmd: siaug export, outs: [models/classifier]}
  report: {cmd: siaug report, metrics: [{reports/metrics.json: {cache: false}}]}
artifacts:
  classifier: {path: models/classifier, type: model}
"""


def git(*arguments):
    return subprocess.run(["git", *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def create():
    """Make the working directory a workspace, and return the table of its 300 images of 150 patients."""
    git("init", "-b", "main")
    git("config", "user.name", "Tester")
    git("config", "user.email", "tester@example.org")
    Repo.init().close()
    Path(".dvc/config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    paths.PARAMS.write_text(PARAMS)
    Path("dvc.yaml").write_text(PIPELINE)
    images = write_store(*draw(300), [f"patient-{n // 2}" for n in range(300)])
    write_splits(images[:60], images[60:260], images[260:])
    return images


def export(noise, labels=LABELS, size=SIZE, **info):
    """Stand in for the export and report stages. More noise in the weights makes a worse model."""
    weights = np.eye(16)[[LABELS.index(label.title()) for label in labels]]
    weights = 50 * (weights + np.random.default_rng(0).normal(0, noise, weights.shape))
    info = {"validation_auroc": 0.9, "parity_error": 1e-6, "lineage": lineage(load_params(), {}), **info}
    write_tiny_model(MODEL, labels, size, weights=weights, **info)
    paths.REPORTS.mkdir(exist_ok=True)
    metrics = {"test": {"macro_auroc": 0.875}, "model": {"sha256": file_hash(MODEL)}}
    paths.METRICS.write_text(json.dumps(metrics))
    return MODEL.read_bytes()


def commit():
    with Repo() as repo:
        repo.commit(force=True)
    git("add", "-A")
    git("commit", "-m", "Export")


def release(noise, **info):
    """Export, commit and register. Returns the model's bytes."""
    model = export(noise, **info)
    commit()
    register()
    return model
