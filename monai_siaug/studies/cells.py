"""A cell is one trained classifier, stored under a hash of all that decides it, so studies share it."""

import hashlib
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from monai_siaug import paths
from monai_siaug.classifiers.files import load_classifier
from monai_siaug.params import Training
from monai_siaug.splits.cohort import Cohort, Part, external_sites, load_cohort
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.code_hash import code_hash
from monai_siaug.storage.locking import sole_writer
from monai_siaug.training import jobs
from monai_siaug.training.checkpoints import checkpoint_dir
from monai_siaug.training.hardware import prepare_process
from monai_siaug.training.inference import predict
from monai_siaug.training.trainer import RunFailed


@dataclass(frozen=True)
class Cell:
    """`start` is another cell, a baseline's start, or for "pretrain" the method, which is then probed."""

    job: Literal["pretrain", "probe", "finetune"]
    start: Cell | str
    settings: Training
    site: str | None = None
    label_share: float = 1.0

    @property
    def bundles(self) -> list[str]:
        return ["pretrain", "probe"] if self.job == "pretrain" else [self.job]


def scored_name(part: str, site: str | None) -> str:
    return f"{part}.{site or ''}"


class Cells:
    """Runs cells on demand. Several processes may do so at once, as each cell has its own lock."""

    def __init__(self, parents: list[Cell]) -> None:
        self.sites = [None, *external_sites()]
        # Only what another cell starts from keeps its weights: the rest would fill gigabytes.
        self.kept = {self.folder(cell) for cell in parents}

    @cached_property
    def cohorts(self) -> dict[str, Cohort]:
        parts: tuple[Part, ...] = ("train", "validation", "test")
        return {scored_name(part, site): load_cohort(part, site) for site in self.sites for part in parts}

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        cohorts = self.cohorts | {"pool": load_cohort("pool")}
        return {name: cohort.fingerprint() for name, cohort in cohorts.items()}

    def folder(self, cell: Cell) -> Path:
        unused = {"pretrain": {"methods", "probes"}, "finetune": {"baselines"}, "probe": {"frozen"}}
        facts = [
            self.folder(cell.start).name if isinstance(cell.start, Cell) else cell.start,
            cell.settings.model_dump(include={"seed", *cell.bundles}, exclude=unused),
            (cell.settings.model.first, cell.settings.model.imagenet_weights),
            (cell.settings.runtime.precision, cell.settings.runtime.deterministic, cell.label_share),
            [self._fingerprints[scored_name(part, cell.site)] for part in ("train", "validation")],
            cell.job == "pretrain" and self._fingerprints["pool"],
            [code_hash(bundle) for bundle in cell.bundles],
        ]
        return paths.STUDY_CELLS / f"{cell.job}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"

    def results(self, cell: Cell, wait: bool = True) -> dict[str, np.ndarray]:
        """The cell's "labels" and its logits on each cohort, or "failure" if its training was stopped."""
        scored = [
            name
            for name in self.cohorts
            if name.startswith("test") or name == scored_name("validation", cell.site)
        ]
        data = hashlib.sha256(repr([(name, self._fingerprints[name]) for name in scored]).encode())
        folder = self.folder(cell)
        file = folder / f"results-{data.hexdigest()[:16]}.npz"
        if not file.exists():
            with sole_writer(folder, wait):
                if not file.exists():
                    found = self._score(cell, scored, wait)
                    with replacing(file) as scratch:
                        np.savez(scratch, allow_pickle=False, **found)
                    if folder not in self.kept:
                        shutil.rmtree(folder / "classifier", ignore_errors=True)
        with np.load(file) as stored:
            return dict(stored)

    def _score(self, cell: Cell, scored: list[str], wait: bool) -> dict[str, np.ndarray]:
        try:
            (classifier,) = load_classifier(self._weights(cell, wait)).classifiers
        except RunFailed as failure:
            return {"failure": np.array(failure.kind)}
        hardware = prepare_process(cell.settings.runtime)
        logits = {name: predict(classifier, self.cohorts[name], hardware) for name in scored}
        return {"labels": np.array(classifier.labels), **logits}

    def _weights(self, cell: Cell, wait: bool) -> Path:
        """Train the cell if need be. The caller holds its lock."""
        folder = self.folder(cell)
        encoder_dir, output_dir = folder / "encoder", folder / "classifier"
        if (output_dir / "model.pt").exists():
            return output_dir / "model.pt"
        start: Path | Cell | str = cell.start
        if isinstance(start, Cell):
            if failure := self.results(start, wait).get("failure"):
                raise RunFailed(str(failure), "Its encoder failed.")
            with sole_writer(self.folder(start), wait=True):
                start = self._weights(start, wait)
        elif cell.job == "pretrain":
            jobs.run("pretrain", cell.settings, method=str(start), output_dir=encoder_dir)
            start = encoder_dir / "encoder.pt"
        data: dict[str, Any] = {"site": cell.site, "label_share": cell.label_share}
        jobs.run(cell.bundles[-1], cell.settings, start=start, output_dir=output_dir, **data)
        shutil.rmtree(checkpoint_dir(output_dir).parent, ignore_errors=True)
        (encoder_dir / "encoder.pt").unlink(missing_ok=True)  # the probe's file holds it
        return output_dir / "model.pt"
