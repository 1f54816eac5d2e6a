"""Any model of timm. The config has the keys of timm's own config.json."""

import re
from pathlib import Path
from typing import Any, Self

import timm
from torch import Tensor, nn

from monai_siaug.encoders.bf16_shortcuts import DepthwiseConv
from monai_siaug.encoders.encoder import Blueprint, Encoder, EncoderInput, tapped
from monai_siaug.encoders.resnet_shortcuts import fold_batch_norms, use_faster_convolutions
from monai_siaug.errors import SiaugError

_PLAIN_RESNET = re.compile(r"resnet\d+(\.|$)")
_INPUT_KEYS = ("mean", "std", "input_size")


class TimmEncoder(Encoder):
    def __init__(self, network: Any, blueprint: Blueprint, expects: EncoderInput) -> None:
        super().__init__(network, blueprint, expects)
        self.taps = []
        if hasattr(network, "forward_intermediates"):
            self.taps = self._shortened(blueprint.blocks if self.blocks else None)

    def _shortened(self, blocks: int | None) -> list[int]:
        """Drop the blocks after these, and say which of the remaining depths give the maps."""
        depths = len(self.network.feature_info)
        taps = tapped(min(depths, blocks or depths), transformer=bool(self.blocks))
        if blocks:
            self.network.prune_intermediate_layers(taps, prune_norm=False)
        return taps

    @property
    def blocks(self) -> list[nn.Module]:
        is_transformer = hasattr(self.network, "patch_embed") and hasattr(self.network, "blocks")
        return list(self.network.blocks) if is_transformer else []

    def read(self, image: Tensor) -> list[Tensor]:
        if not self.taps:
            return self.network(image)[-3:]
        return self.network.forward_intermediates(
            image, indices=self.taps, norm=True, stop_early=True, intermediates_only=True
        )


class ConvNeXt(TimmEncoder):
    """Its blocks are counted through its stages, and each stage's last gives a map."""

    last_blocks_rate = 4e-4

    def __init__(self, network: Any, blueprint: Blueprint, expects: EncoderInput) -> None:
        super().__init__(network, blueprint, expects)
        for layer in self.network.stages.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.__class__ = DepthwiseConv

    @property
    def blocks(self) -> list[nn.Module]:
        return [block for stage in self.network.stages for block in stage.blocks]

    def _shortened(self, blocks: int | None) -> list[int]:
        if blocks:
            kept = self.blocks[:blocks]
            for stage in self.network.stages:
                stage.blocks = nn.Sequential(*(block for block in stage.blocks if block in kept))
            stages = sum(bool(stage.blocks) for stage in self.network.stages)
            self.network.prune_intermediate_layers([stages - 1], prune_norm=True)
        return tapped(len(self.network.stages), transformer=False)


class PlainResNet(TimmEncoder):
    quantisable = True

    def __init__(self, network: Any, blueprint: Blueprint, expects: EncoderInput) -> None:
        super().__init__(use_faster_convolutions(network), blueprint, expects)
        self.learns_normalisation = len(expects.mean) == 1

    def for_inference(self) -> Self:
        frozen = super().for_inference()
        fold_batch_norms(frozen.network)
        return frozen


def build(blueprint: Blueprint, weights: Path | None, zero_init: bool) -> Encoder:
    config, architecture = blueprint.config, blueprint.config["architecture"]
    if not timm.is_model(architecture):
        raise SiaugError(f"timm has no model '{architecture}'. `timm.list_models()` names those that it has.")
    overlay = {key: value for key, value in config.get("pretrained_cfg", {}).items() if key in _INPUT_KEYS}
    options = {
        "pretrained": bool(weights),
        "pretrained_cfg_overlay": overlay | {"file": str(weights), "custom_load": False},
        **config.get("model_args", {}),
        "num_classes": 0,
    }
    if plain_resnet := _PLAIN_RESNET.match(architecture):
        options["zero_init_last"] = zero_init
    network: Any
    try:  # a transformer that can interpolate its position embeddings reads any size
        network = timm.create_model(architecture, dynamic_img_size=True, **options)
    except TypeError:
        network = timm.create_model(architecture, **options)
    published = network.pretrained_cfg
    if not hasattr(network, "forward_intermediates"):
        network = timm.create_model(architecture, features_only=True, **options)

    any_size = getattr(network, "dynamic_img_size", False)
    grey = options.get("in_chans") == 1
    expects = EncoderInput(
        size=published["input_size"][-1],
        mean=(0.5,) if grey else tuple(published["mean"]),
        deviation=(0.25,) if grey else tuple(published["std"]),
        patch=network.patch_embed.patch_size[0] if any_size else 1,
        fixed_size=published.get("fixed_input_size", False) and not any_size,
    )
    if isinstance(network, timm.models.ConvNeXt):
        return ConvNeXt(network, blueprint, expects)
    return (PlainResNet if plain_resnet else TimmEncoder)(network, blueprint, expects)
