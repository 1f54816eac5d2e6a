"""The `model` section: which encoders a run tries."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializationInfo, field_serializer

from monai_siaug.params.fields import Count, Epochs, Natural, Positive, Section, Side

GREY_RESNETS = ("resnet18", "resnet50")
Kind = Literal["frozen", "probe", "finetune", "baseline"]


class EncoderChoice(Section):
    name: Annotated[str, Field(min_length=1)]
    size: Side | None = None  # the side at which its classifiers read a picture; None for data.size
    blocks: Count | None = None
    frozen_blocks: Natural = 0
    candidates: list[Kind] = ["frozen", "probe", "finetune", "baseline"]
    # These replace the keys of the `finetune` section.
    epochs: Epochs | None = None
    batch_size: Annotated[Count, Field(ge=2)] | None = None
    learning_rate: Positive | None = None

    @property
    def short_name(self) -> str:
        """Fit for a folder's name."""
        name = Path(re.sub(r"^(timm|hf):|@.*", "", self.name))
        last = name.parent.name if name.name in ("encoder.pt", "model.pt") else name.name
        return re.sub(r"[^A-Za-z0-9_]+", "-", last.partition(".")[0] or last).strip("-") or "encoder"


def _as_choices(given: Any) -> Any:
    entries = given if isinstance(given, list) else [given]
    return [{"name": entry} if isinstance(entry, str) else entry for entry in entries]


class Model(Section):
    encoder: Annotated[list[EncoderChoice], BeforeValidator(_as_choices), Field(min_length=1)] = [
        EncoderChoice(name="resnet18")
    ]
    imagenet_weights: Path | None = None

    @property
    def first(self) -> EncoderChoice:
        """The one that a bundle or a study trains."""
        return self.encoder[0]

    @field_serializer("encoder")
    def _as_written(self, choices: list[EncoderChoice], info: SerializationInfo) -> Any:
        """With the context "public", as in a model's lineage, a path gives way to a plain word."""
        entries = [choice.model_dump(exclude_defaults=True) for choice in choices]
        for entry in entries if info.context == "public" else ():
            if entry["name"] not in GREY_RESNETS and not re.match(r"\w+:", entry["name"]):
                entry["name"] = "local file"
        entries = [entry["name"] if len(entry) == 1 else entry for entry in entries]
        return entries[0] if len(entries) == 1 and isinstance(entries[0], str) else entries
