"""The one-channel ResNet that every job shares, with its input normalisation."""

import torch
from monai.networks.nets import ResNet
from torch import Tensor, nn

from monai_siaug.encoders.convolutions import Conv3x3, folded_stem

ARCHITECTURES = {"resnet18": ("basic", [2, 2, 2, 2]), "resnet50": ("bottleneck", [3, 4, 6, 3])}


class Encoder(nn.Module):
    """Pictures from 0 to 1, [n, 1, rows, columns], to features [n, width]."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, zero_init: bool = False) -> None:
        super().__init__()
        block, depths = ARCHITECTURES[name]
        self.name = name
        self.resnet = ResNet(
            block,
            depths,
            [64, 128, 256, 512],
            spatial_dims=2,
            n_input_channels=1,
            conv1_t_stride=2,
            feed_forward=False,
            bias_downsample=False,
        )
        for layer in self.resnet.modules():
            if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3):
                layer.__class__ = Conv3x3  # MONAI's blocks take no other kind of convolution
        self.width = self.resnet.in_planes
        self.register_buffer("mean", torch.tensor(0.5))
        self.register_buffer("deviation", torch.tensor(0.25))
        last_norm = "bn2" if block == "basic" else "bn3"
        for path, weight in self.resnet.named_parameters():
            # Each block then starts as the identity, which steadies SimSiam but slows a short supervised run.
            if zero_init and path.endswith(f"{last_norm}.weight"):
                nn.init.zeros_(weight)

    def stages(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The feature maps of the third and fourth stages."""
        image = (image - self.mean) / self.deviation
        net = self.resnet
        foldable = image.is_cuda and image.shape[-1] % 2 == image.shape[-2] % 2 == 0
        stem = folded_stem(image, net.conv1.weight) if foldable else net.conv1(image)
        third = net.layer3(net.layer2(net.layer1(net.maxpool(net.act(net.bn1(stem))))))
        return third, net.layer4(third)

    def forward(self, image: Tensor) -> Tensor:
        return self.stages(image)[1].mean((2, 3), dtype=torch.float32)
