"""Faster ways to compute the same function as a plain ResNet."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval


def folded_stem(image: Tensor, weight: Tensor) -> Tensor:
    """The 7 x 7 stride-2 convolution as a 4 x 4 one over 2 x 2 blocks of pixels.

    It is the same function, but tensor cores need eight input channels and an X-ray has one.
    """

    def fold(planes: Tensor) -> Tensor:
        folded = F.pad(F.pixel_unshuffle(planes, 2), (0, 0, 0, 0, 0, 4))
        return folded.contiguous(memory_format=torch.channels_last)

    return F.conv2d(fold(F.pad(image, (4, 2, 4, 2))), fold(F.pad(weight, (1, 0, 1, 0))))


class GreyStem(nn.Conv2d):
    def forward(self, image: Tensor) -> Tensor:
        foldable = image.is_cuda and image.shape[-1] % 2 == image.shape[-2] % 2 == 0
        return folded_stem(image, self.weight) if foldable else super().forward(image)


class Conv3x3(nn.Conv2d):
    """Padded by 1. For outputs of up to 2 x 2, one matrix product halves a CPU's training time."""

    def forward(self, maps: Tensor) -> Tensor:
        stride = self.stride[0]
        if maps.is_cuda or not self.training or max(maps.shape[2:]) > 2 * stride:
            return super().forward(maps)
        rows, columns = maps.shape[2:]
        padded = F.pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        taps = [
            padded[:, y : y + rows : stride, x : x + columns : stride] for y in range(3) for x in range(3)
        ]
        weight = self.weight.permute(0, 2, 3, 1).flatten(1)
        return F.linear(torch.cat(taps, 3), weight, self.bias).permute(0, 3, 1, 2)


def use_faster_convolutions(resnet: nn.Module) -> nn.Module:
    for name, layer in list(resnet.named_modules()):
        if isinstance(layer, nn.Conv2d) and (layer.kernel_size == (3, 3) or layer.in_channels == 1):
            kind = GreyStem if layer.in_channels == 1 else Conv3x3
            shape: Any = (
                layer.in_channels,
                layer.out_channels,
                layer.kernel_size,
                layer.stride,
                layer.padding,
            )
            faster = kind(*shape, **{"bias": False, "device": "meta"})  # type: ignore[arg-type]
            faster.weight = layer.weight
            resnet.set_submodule(name, faster)
    return resnet


def fold_batch_norms(resnet: nn.Module) -> None:
    """Each block's batch norms go into its convolutions, which saves a pass over memory for each."""
    for block in [module for name, module in resnet.named_modules() if name]:
        layers: Any = dict(block.named_children())
        for convolution, norm in (("conv1", "bn1"), ("conv2", "bn2"), ("conv3", "bn3"), ("0", "1")):
            if isinstance(layers.get(convolution), nn.Conv2d) and not isinstance(layers[norm], nn.Identity):
                block.add_module(convolution, fuse_conv_bn_eval(layers[convolution], layers[norm]))
                block.add_module(norm, nn.Identity())
