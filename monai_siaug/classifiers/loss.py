"""The supervised loss."""

from torch import Tensor
from torch.nn import functional as F


def known_label_loss(logits: Tensor, targets: Tensor, positive_weight: Tensor | None = None) -> Tensor:
    """Binary cross-entropy, to which an unknown (NaN) target adds nothing.

    It divides by all cells, not the known ones, so that ranks' shares of a batch average exactly.
    """
    known = targets.isfinite().to(logits.dtype)
    if positive_weight is not None:
        # Weighting multiplies the best odds. Adding that here leaves the network's own odds true.
        logits = logits + positive_weight.log()
    return F.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), known, pos_weight=positive_weight)
