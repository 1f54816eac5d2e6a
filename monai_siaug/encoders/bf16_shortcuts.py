"""Ways round two kernels whose bf16 gradients take a processor two to three times as long as they need."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

# Plain attention keeps its weights for the backward pass, and their number grows as the side's fourth power.
LARGEST_PLAIN_SIDE = 224


def _trains_in_bf16(inputs: Tensor) -> bool:
    return inputs.is_cpu and torch.is_grad_enabled() and torch.is_autocast_enabled("cpu")


def quick_attention(image: Tensor) -> AbstractContextManager:
    """Plain matrix products in place of the fused kernel."""
    if not _trains_in_bf16(image) or image.shape[-1] > LARGEST_PLAIN_SIDE:
        return nullcontext()
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)  # despite its name, for processors too
    return sdpa_kernel(SDPBackend.MATH)


class DepthwiseConv(nn.Conv2d):
    """In float32 while it learns."""

    def forward(self, maps: Tensor) -> Tensor:
        if not (self.weight.requires_grad and _trains_in_bf16(maps)):
            return super().forward(maps)
        with torch.autocast("cpu", enabled=False):
            return super().forward(maps.float())
