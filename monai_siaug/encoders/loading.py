"""Making, saving and loading encoders."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from monai_siaug.encoders import format_1
from monai_siaug.encoders.choices import locate_encoder
from monai_siaug.encoders.encoder import Blueprint, Encoder
from monai_siaug.encoders.families import FAMILIES
from monai_siaug.encoders.sources import Location
from monai_siaug.encoders.torch_files import below, load_whole, read_record, write_weights
from monai_siaug.errors import SiaugError

TRIAL_SIDE = 96  # a forward pass shows that the network works, and how wide its maps are


def load_encoder(
    name: str | Path, pretrained: bool = True, blocks: int | None = None, zero_init: bool = False
) -> Encoder:
    """The encoder that `model.encoder` would name so, in evaluation mode.

    Without `pretrained` its weights are random. `zero_init` then starts each block of a ResNet as the
    identity, which steadies SimSiam but slows a short supervised run.

    >>> encoder = load_encoder("hf:facebook/dinov2-small")
    >>> encoder(torch.rand(2, 1, 224, 224)).shape
    torch.Size([2, 384])
    """
    return encoder_at(locate_encoder(str(name), pretrained), pretrained, blocks, zero_init)


def encoder_at(
    location: Location, pretrained: bool, blocks: int | None = None, zero_init: bool = False
) -> Encoder:
    if location.family:
        blueprint = Blueprint(location.name, location.family, location.config, location.revision, blocks)
        return _build(blueprint, location.weights, zero_init)
    assert location.weights
    encoder = read_encoder(location.weights)
    if blocks not in (None, len(encoder.blocks)):
        raise SiaugError(f"model.encoder: the blocks of {location.weights} were fixed when it was made.")
    return encoder if pretrained else _build(encoder.blueprint, None, zero_init)


def _build(blueprint: Blueprint, weights: Path | None, zero_init: bool = False) -> Encoder:
    try:
        encoder = FAMILIES[blueprint.family].build(blueprint, weights, zero_init).eval()
        with torch.no_grad():
            maps = encoder.maps(torch.zeros(1, 1, TRIAL_SIDE, TRIAL_SIDE))
        if any(each.ndim != 4 for each in maps):
            raise SiaugError("It gives no spatial features.")
        if blueprint.blocks and blueprint.blocks != len(encoder.blocks):
            raise SiaugError(
                f"blocks is {blueprint.blocks}, but it has {len(encoder.blocks)} blocks to choose from."
            )
    except Exception as error:  # the libraries' errors share no narrower base
        cause = str(error) if isinstance(error, SiaugError) else f"{type(error).__name__}: {str(error)[:300]}"
        source = f" with the weights in {weights}" if weights else ""
        raise SiaugError(f"model.encoder: {blueprint.name} cannot be used{source}. {cause}") from None
    encoder.widths = [each.shape[1] for each in maps]
    return encoder


def describe(encoder: Encoder) -> dict[str, Any]:
    return asdict(encoder.blueprint) | {"seen": encoder.seen}


def described(description: dict[str, Any]) -> Encoder:
    """With random weights, for the caller to replace."""
    encoder = _build(Blueprint(**{key: value for key, value in description.items() if key != "seen"}), None)
    encoder.seen = description["seen"]
    return encoder


def read_weights(path: Path) -> dict[str, Any]:
    record = read_record(path)
    return format_1.migrated(record) if record["format"] == 1 else record


def save_encoder(encoder: Encoder, path: Path) -> None:
    write_weights(encoder, {"encoder": describe(encoder)}, path)


def read_encoder(path: Path) -> Encoder:
    """From an encoder.pt, or from the model.pt of one classifier."""
    record = read_weights(path)
    if "encoder" not in record:
        raise SiaugError(f"{path} does not hold one encoder. Name an encoder.pt, or a candidate's model.pt.")
    encoder = described(record["encoder"])
    load_whole(encoder, below("encoder.", record["weights"]) or record["weights"], path)
    return encoder
