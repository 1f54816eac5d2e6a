"""Other ways to compute two of a ResNet's convolutions, for the shapes that suit the usual kernels badly."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def folded_stem(image: Tensor, weight: Tensor) -> Tensor:
    """The 7 x 7 stride-2 convolution as a 4 x 4 one over 2 x 2 blocks of pixels.

    It is the same function, but tensor cores need eight input channels and an X-ray has one.
    """

    def fold(planes: Tensor) -> Tensor:
        folded = F.pad(F.pixel_unshuffle(planes, 2), (0, 0, 0, 0, 0, 4))
        return folded.contiguous(memory_format=torch.channels_last)

    return F.conv2d(fold(F.pad(image, (4, 2, 4, 2))), fold(F.pad(weight, (1, 0, 1, 0))))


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
