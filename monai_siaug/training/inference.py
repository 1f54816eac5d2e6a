"""One pass of a frozen network over a cohort, shared among the ranks."""

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from monai_siaug.augment.jitter import jittered
from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.encoders.torch_files import state_hash
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.metrics import selection_auroc
from monai_siaug.training import distributed
from monai_siaug.training.batches import as_images, in_order, own_share, stream
from monai_siaug.training.feature_cache import FeatureCache
from monai_siaug.training.hardware import Hardware


@torch.no_grad()
def extract_features(
    classifier: Classifier, cohort: Cohort, hardware: Hardware, jitter_seed: int | None = None
) -> Tensor:
    """What the head reads, [images, width], on the device and whole on every rank."""
    frozen = hardware.place(classifier.for_inference())
    share = own_share(cohort)
    side = classifier.enlarged or cohort.size
    batches = in_order(len(share), max(1, (256 if hardware.on_gpu else 8) * 224**2 // side**2))
    features = torch.empty(len(share), classifier.head.in_features, device=hardware.device)
    quiet = None if distributed.is_writer() else True
    progress = tqdm(batches, "features", unit="batch", delay=10, leave=False, disable=quiet)
    # Tuning cuDNN for a shape takes longer than a short pass does.
    cudnn = torch.backends.cudnn
    with cudnn.flags(True, cudnn.benchmark and len(batches) > 200, deterministic=cudnn.deterministic):
        for rows, pictures in zip(progress, stream(share, batches, hardware.device), strict=True):
            images = as_images(pictures)
            if jitter_seed is not None:
                images = jittered(images, share.table.digest.iloc[rows], jitter_seed)
            with hardware.autocast():
                features[rows[0] : rows[-1] + 1] = frozen.features(images)
    return distributed.interleave(features, len(cohort))


def cached_features(
    classifier: Classifier, cohort: Cohort, hardware: Hardware, name: str, jitter_seed: int | None = None
) -> Tensor:
    """The same, computed once for each picture and kept under `name` for as long as the encoder stays."""
    settings = (classifier.pooling, classifier.enlarged, hardware.bf16, cohort.size, jitter_seed)
    cache = FeatureCache(
        name, state_hash(classifier.encoder, settings), classifier.head.in_features, cohort.store.folder
    )
    digests = cohort.table.digest
    missing = cohort.take(np.flatnonzero(~digests.isin(cache.digests) & ~digests.duplicated()))
    if len(missing):
        features = extract_features(classifier, missing, hardware, jitter_seed)
        cache.add(missing.table.digest, features.cpu().numpy())
    if cache.changed and distributed.is_writer():
        cache.save()
    return torch.from_numpy(cache.rows(digests)).to(hardware.device)


@torch.no_grad()
def predict(
    classifier: Classifier, cohort: Cohort, hardware: Hardware, cache: str | None = None
) -> np.ndarray:
    """Logits, [images, labels]."""
    arguments = (classifier, cohort, hardware)
    features = cached_features(*arguments, cache) if cache else extract_features(*arguments)
    return classifier.head(features.to(classifier.head.weight.device)).cpu().numpy()


def auroc_on(cohort: Cohort, classifier: Classifier, hardware: Hardware) -> float:
    return selection_auroc(cohort.targets, predict(classifier, cohort, hardware), cohort.table["patient"])
