"""One pass of a frozen network over a cohort, shared among the ranks."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from tqdm import tqdm

from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.encoders.encoder import Encoder
from monai_siaug.splits.cohort import Cohort
from monai_siaug.stats.metrics import selection_auroc
from monai_siaug.training import distributed
from monai_siaug.training.batches import as_images, in_order, own_share, stream
from monai_siaug.training.hardware import Hardware


@torch.no_grad()
def extract_features(encoder: Encoder, cohort: Cohort, hardware: Hardware) -> Tensor:
    """[images, width] on the device, whole on every rank. The encoder is left as it was."""
    frozen = hardware.place(without_block_norms(encoder))
    share = own_share(cohort)
    batches = in_order(len(share), max(1, (256 if hardware.on_gpu else 8) * 224**2 // cohort.size**2))
    features = torch.empty(len(share), encoder.width, device=hardware.device)
    quiet = None if distributed.is_writer() else True
    progress = tqdm(batches, "features", unit="batch", delay=10, leave=False, disable=quiet)
    # Tuning cuDNN for a shape takes longer than a short pass does.
    cudnn = torch.backends.cudnn
    with cudnn.flags(True, cudnn.benchmark and len(batches) > 200, deterministic=cudnn.deterministic):
        for rows, pictures in zip(progress, stream(share, batches, hardware.device), strict=True):
            with hardware.autocast():
                features[rows[0] : rows[-1] + 1] = frozen(as_images(pictures))
    return distributed.interleave(features, len(cohort))


@torch.no_grad()
def predict(classifier: Classifier, cohort: Cohort, hardware: Hardware) -> np.ndarray:
    """Logits, [images, labels]."""
    features = extract_features(classifier.encoder, cohort, hardware)
    return classifier.head(features.to(classifier.head.weight.device)).cpu().numpy()


def auroc_on(cohort: Cohort, classifier: Classifier, hardware: Hardware) -> float:
    return selection_auroc(cohort.targets, predict(classifier, cohort, hardware), cohort.table["patient"])


def without_block_norms(encoder: Encoder) -> Encoder:
    """A copy whose blocks have batch norm folded into the convolutions, saving a pass over memory each."""
    frozen = copy.deepcopy(encoder).eval()
    for block in [module for name, module in frozen.resnet.named_modules() if name]:
        layers = dict(block.named_children())
        for convolution, norm in (("conv1", "bn1"), ("conv2", "bn2"), ("conv3", "bn3"), ("0", "1")):
            if isinstance(layers.get(convolution), nn.Conv2d):
                block.add_module(convolution, fuse_conv_bn_eval(layers[convolution], layers[norm]))  # type: ignore[type-var,arg-type]
                block.add_module(norm, nn.Identity())
    return frozen
