"""One way of naming an encoder for each file, without torch.

Each has `locate(name, with_weights)`, which returns a `Location`, or None for a name of another kind.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from monai_siaug.catalogue import Catalogue
from monai_siaug.errors import SiaugError

SOURCES = Catalogue(__name__)
WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Location:
    name: str  # as it may be shown in a model card, so never a path
    family: str | None  # None for a file of ours, which describes itself
    config: dict[str, Any] = field(default_factory=dict)
    weights: Path | None = None
    revision: str = ""


def locate(name: str, with_weights: bool) -> Location:
    for source in SOURCES.names:
        if location := SOURCES[source].locate(name, with_weights):
            return location
    raise SiaugError(
        f"model.encoder: '{name}' is not resnet18, resnet50, timm:NAME or hf:OWNER/NAME, "
        "and there is no such folder or file."
    )


def model_folder(folder: Path, name: str, revision: str, with_weights: bool) -> Location:
    """A model as timm or transformers saves it, which is also how the hub holds it."""

    def needed(file: str) -> Path:
        if not (folder / file).is_file():
            raise SiaugError(f"model.encoder: {name} has no {file} in {folder}.")
        return folder / file

    def settings(file: str) -> dict[str, Any]:
        try:
            found = json.loads(needed(file).read_bytes())
        except ValueError as error:
            raise SiaugError(f"model.encoder: {folder / file} is not valid JSON ({error}).") from None
        return {key: value for key, value in found.items() if not key.startswith("_")}  # those are paths

    config, weights = settings("config.json"), needed(WEIGHTS) if with_weights else None
    if "architecture" in config:
        return Location(name, "timm_models", config, weights, revision)
    both = {"model": config, "preprocessing": settings("preprocessor_config.json")}
    return Location(name, "transformers_models", both, weights, revision)
