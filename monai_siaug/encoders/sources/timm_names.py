"""`timm:NAME`, perhaps with `@REVISION`: a model of timm, with its weights from the hub."""

from dataclasses import replace

from monai_siaug.encoders.sources import Location, hub
from monai_siaug.errors import SiaugError


def locate(name: str, with_weights: bool) -> Location | None:
    if not name.startswith("timm:"):
        return None
    model, at, revision = name.removeprefix("timm:").partition("@")
    if not with_weights:
        return Location(name, "timm_models", {"architecture": model})
    if "." not in model:
        import timm  # slow, and only needed for the tag of its default weights

        if not (published := timm.get_pretrained_cfg(model)) or not published.tag:
            raise SiaugError(f"model.encoder: timm has no model '{model}' with published weights.")
        model = f"{model}.{published.tag}"
    location = hub.locate(f"hf:timm/{model}{at}{revision}", with_weights)
    return location and replace(location, name=f"timm:{model}")
