"""From the `model` section to where each encoder is, without torch."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from monai_siaug import paths
from monai_siaug.encoders.sources import Location, locate
from monai_siaug.errors import SiaugError
from monai_siaug.params import Training
from monai_siaug.params.encoders import GREY_RESNETS
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.hashes import file_hash


def locate_encoder(name: str, with_weights: bool, imagenet_weights: Path | None = None) -> Location:
    if not (with_weights and imagenet_weights and name in GREY_RESNETS):
        return locate(name, with_weights)
    if not imagenet_weights.is_file():
        raise SiaugError(f"model.imagenet_weights: there is no file {imagenet_weights}.")
    revision = f"sha256:{file_hash(imagenet_weights)}"
    return replace(locate(name, False), weights=imagenet_weights, revision=revision)


def check_encoders(settings: Training) -> None:
    """Fetch every encoder and try it out, so that a mistake stops the run before ingest.

    The training stages depend on the record of revisions that this leaves.
    """
    record, chosen = [], []
    for choice in settings.model.encoder:
        published = settings.needs_published_weights(choice)
        location = locate_encoder(choice.name, published, settings.model.imagenet_weights)
        chosen.append((choice, location, published))
        shape = choice.model_dump(include={"blocks", "frozen_blocks"})
        record.append(
            {"name": location.name, "revision": location.revision, "config": location.config} | shape
        )
    text = json.dumps(record, indent=1) + "\n"
    with suppress(FileNotFoundError):
        if paths.ENCODER_RECORD.read_text() == text:
            return
    for choice, location, published in chosen:
        if location.weights or choice.name not in GREY_RESNETS:
            from monai_siaug.encoders.loading import encoder_at  # takes seconds, so only after a change

            encoder_at(location, published, choice.blocks).freeze(choice.frozen_blocks)
    with replacing(paths.ENCODER_RECORD) as scratch:
        scratch.write_text(text)
