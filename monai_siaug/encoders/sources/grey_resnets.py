"""`resnet18` and `resnet50`: the paper's ResNets, with one input channel."""

from monai_siaug.encoders.sources import WEIGHTS, Location
from monai_siaug.encoders.sources.hub import download
from monai_siaug.params.encoders import GREY_RESNETS


def locate(name: str, with_weights: bool) -> Location | None:
    if name not in GREY_RESNETS:
        return None
    # timm sums the colour stem over its channels, since a grey picture has equal red, green and blue.
    config = {"architecture": name, "model_args": {"in_chans": 1}}
    weights = download(f"timm/{name}.a1_in1k", WEIGHTS) if with_weights else None
    return Location(name, "timm_models", config, weights, weights.parent.name if weights else "")
