"""The probe's engine: one pass of the frozen encoder, then a linear head on the cached features."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.engines import Trainer
from monai.inferers import Inferer
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.classifiers.files import save_classifier
from monai_siaug.params.training import Probe
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.metrics import selection_auroc
from monai_siaug.training import distributed
from monai_siaug.training.checkpoints import checkpoint_dir
from monai_siaug.training.folds import Folds
from monai_siaug.training.hardware import Hardware
from monai_siaug.training.inference import cached_features
from monai_siaug.training.initial_weights import record_seen
from monai_siaug.training.linear import PENALTIES, Head, l2_heads, label_prior, sgd_heads, sized_penalties

PATIENCE = 3  # penalties past the best; the weaker ones are the slowest to fit
JITTERED_IMAGES = 4000


def rounds(settings: Probe) -> int:
    return len(PENALTIES) if settings.recipe == "l2" else settings.epochs


class ProbeTrainer(Trainer):
    """An epoch is one L2 penalty, of which the best is kept, or one of the paper's SGD."""

    def __init__(
        self,
        network: Classifier,
        folds: Folds,
        validation: Cohort,
        settings: Probe,
        seed: int,
        inferer: Inferer,
        hardware: Hardware,
        max_epochs: int,
        output_dir: Path | str,
        pool: Cohort | None = None,
    ) -> None:
        """With a `pool`, an L2 head learns from its pictures to disregard small changes."""
        super().__init__(hardware.device, max_epochs, [None], decollate=False)
        self.logger.disabled = True
        self.network, self.folds, self.validation = network, folds, validation
        self.dataset, self.tuning = folds.training, folds.tuning(validation)
        self.settings, self.seed, self.inferer, self.hardware = settings, seed, inferer, hardware
        self.output_dir = Path(output_dir)
        # The lowest digests, most of which stay among the lowest as the pool grows.
        self.unlabelled = None
        if pool and settings.recipe == "l2":
            self.unlabelled = pool.take(pool.table.digest.to_numpy(str).argsort()[:JITTERED_IMAGES])

    def run(self) -> None:  # type: ignore[override]
        with distributed.writer_lock(checkpoint_dir(self.output_dir)):
            features, self.validation_features = (
                cached_features(self.network, cohort, self.hardware, self.output_dir.name)
                for cohort in (self.dataset, self.validation)
            )
            self.jitter = self._jitter(self.unlabelled) if self.unlabelled else None
            if not distributed.is_writer():
                return
            self.features = features
            self.heads = zip(*map(self._heads, [None, *range(self.folds.count)]), strict=True)
            super().run()
            record_seen(self.network.encoder, self.dataset, self.validation)
            if self.unlabelled:
                record_seen(self.network.encoder, self.unlabelled)
            save_classifier(self.network, self.output_dir / "model.pt")
            if self.folds.count:
                self.folds.save(self.out_of_fold, self.output_dir)
            tqdm.write(f"{self.output_dir.name}: validation AUROC {self.state.best_metric:.3f}")

    def _jitter(self, images: Cohort) -> Tensor:
        name, arguments = self.output_dir.name, (self.network, images, self.hardware)
        return cached_features(*arguments, f"{name}.jittered", self.seed) - cached_features(*arguments, name)

    def _heads(self, fold: int | None) -> Iterator[Head]:
        rows = slice(None) if fold is None else ~self.folds.held_out(fold)
        features = self.features[rows]
        targets = torch.tensor(self.dataset.targets[rows], device=features.device)
        if self.settings.recipe == "l2":
            penalties = PENALTIES if self.jitter is None else sized_penalties(*features.shape)
            return l2_heads(features, targets, penalties, label_prior(self.dataset.labels), self.jitter)
        return sgd_heads(features, targets, self.state.max_epochs, self.seed)

    def _iteration(self, engine: Any, batchdata: Any) -> dict[str, float]:
        (weight, bias), *fold_heads = next(self.heads)
        logits = self.inferer(self.validation_features, F.linear, weight, bias).cpu().numpy()

        def scores(fold: int) -> list[np.ndarray]:
            both = self.features[self.folds.held_out(fold)], self.validation_features
            return [F.linear(features, *fold_heads[fold]).cpu().numpy() for features in both]

        out_of_fold = self.folds.out_of_fold(scores)
        logits = self.folds.pooled(logits, out_of_fold)
        auroc = selection_auroc(self.tuning.targets, logits, self.tuning.table["patient"].to_numpy())
        if self.settings.recipe == "paper" or auroc > self.state.best_metric:
            self.state.best_metric, self.out_of_fold = auroc, out_of_fold
            self.network.head.load_state_dict({"weight": weight, "bias": bias})
            self.state.best_metric_epoch = self.state.epoch
        elif self.state.epoch - self.state.best_metric_epoch >= PATIENCE:
            self.terminate()
        return {"validation_auroc": auroc}
