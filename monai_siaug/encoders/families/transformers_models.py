"""Any image model that is part of the transformers library. No code from the hub is ever run."""

import inspect
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import transformers
from torch import Tensor, nn
from transformers.utils import logging

from monai_siaug.encoders.encoder import Blueprint, Encoder, EncoderInput, tapped
from monai_siaug.errors import SiaugError


class TransformersEncoder(Encoder):
    def __init__(self, network: Any, blueprint: Blueprint, expects: EncoderInput) -> None:
        super().__init__(network, blueprint, expects)
        self.options = {"interpolate_pos_encoding": True} if _interpolates(network) else {}
        if blueprint.blocks and self.blocks:
            del self._stack()[blueprint.blocks :]

    def _stack(self) -> nn.ModuleList:
        return next(module for module in self.network.modules() if isinstance(module, nn.ModuleList))

    @property
    def blocks(self) -> list[nn.Module]:
        return list(self._stack()) if self.expects.patch > 1 else []

    def read(self, image: Tensor) -> list[Tensor]:
        output = self.network(pixel_values=image, output_hidden_states=True, **self.options)
        if not self.blocks:
            stages = list(output.get("reshaped_hidden_states") or output.hidden_states)
            return stages[-3:]
        side = image.shape[-1] // self.expects.patch
        states = [*output.hidden_states[1:-1], output.last_hidden_state]
        # Class and register tokens come before those of the patches.
        patches = [states[depth][:, -side * side :] for depth in tapped(len(states), transformer=True)]
        return [tokens.transpose(1, 2).unflatten(2, (side, side)) for tokens in patches]


def _interpolates(network: Any) -> bool:
    return "interpolate_pos_encoding" in inspect.signature(network.forward).parameters


def _load(config: Any, weights: Path) -> Any:
    with ExitStack() as quiet:  # it would list the weights of the pretraining head, which are not wanted
        quiet.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            quiet.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        network, report = transformers.AutoModel.from_pretrained(
            weights.parent,
            config=config,
            dtype="float32",
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise SiaugError(f"{weights} lacks {len(missing)} of the network's tensors, such as {missing[0]}.")
    return network


def build(blueprint: Blueprint, weights: Path | None, zero_init: bool) -> Encoder:
    model, preprocessing = blueprint.config["model"], blueprint.config["preprocessing"]
    if model["model_type"] not in transformers.CONFIG_MAPPING:
        raise SiaugError(
            f"The transformers library has no model of type '{model['model_type']}', and code that comes "
            "with a model is never run."
        )
    config = transformers.CONFIG_MAPPING[model["model_type"]].from_dict(dict(model))
    if getattr(config, "mask_ratio", 0):
        raise SiaugError(
            "It hides and shuffles patches, as a masked autoencoder does. Use timm's copy of it."
        )
    network = _load(config, weights) if weights else transformers.AutoModel.from_config(config).float()
    network = getattr(network, "vision_model", network)  # CLIP and its kind also hold a text encoder
    config = network.config

    is_transformer = hasattr(config, "patch_size") and not hasattr(config, "depths")
    any_size = is_transformer and (_interpolates(network) or config.model_type.startswith("dino"))
    normalises, channels = preprocessing.get("do_normalize", True), getattr(config, "num_channels", 3)
    expects = EncoderInput(
        size=getattr(config, "image_size", 224),
        mean=tuple(preprocessing["image_mean"]) if normalises else (0.0,) * channels,
        deviation=tuple(preprocessing["image_std"]) if normalises else (1.0,) * channels,
        patch=config.patch_size if is_transformer else 1,
        fixed_size=(is_transformer and not any_size) or hasattr(config, "window_size"),
    )
    return TransformersEncoder(network, blueprint, expects)
