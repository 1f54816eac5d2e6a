"""An encoder with one logit per finding."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from monai_siaug.encoders.encoder import Encoder


class Classifier(nn.Module):
    def __init__(self, encoder: Encoder, labels: list[str], size: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.labels = list(labels)
        self.size = size
        self.head = nn.Linear(encoder.width, len(labels))
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.zeros_(self.head.bias)

    def forward(self, image: Tensor) -> Tensor:
        features = self.encoder(image)
        # bf16 logits would tie, and ties cost AUROC.
        with torch.autocast(image.device.type, enabled=False):
            return self.head(features)


def known_label_loss(logits: Tensor, targets: Tensor, positive_weight: Tensor | None = None) -> Tensor:
    """Binary cross-entropy, to which an unknown (NaN) target adds nothing.

    It divides by all cells, not the known ones, so that ranks' shares of a batch average exactly.
    """
    known = targets.isfinite().to(logits.dtype)
    if positive_weight is not None:
        # Weighting multiplies the best odds. Adding that here leaves the network's own odds true.
        logits = logits + positive_weight.log()
    return F.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), known, pos_weight=positive_weight)
