"""Weights and checkpoints of format 1, as format 2 describes them."""

from typing import Any

from monai_siaug.encoders.sources import locate
from monai_siaug.encoders.torch_files import below


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    if "parts" in record:  # a checkpoint, whose encoder is worth keeping although the run cannot go on
        network = record["parts"]["network"]
        state = below("encoder.", network) or below("classifier.encoder.", network)
    else:
        state = record["encoder"]
    location = locate("resnet50" if "resnet.layer1.0.conv3.weight" in state else "resnet18", False)
    encoder = {"name": location.name, "family": location.family, "config": location.config, "seen": None}
    weights = {f"network.{key}": value for key, value in below("resnet.", state).items()}
    weights |= {key: state[key].view(1, 1, 1) for key in ("mean", "deviation")}
    if "head" not in record:
        return {"encoder": encoder, "weights": weights}
    weights = {f"encoder.{key}": value for key, value in weights.items()}
    weights |= {f"head.{key}": value for key, value in record["head"].items()}
    weights["centre"] = weights["head.weight"][0] * 0
    return {"encoder": encoder, "labels": record["labels"], "size": record["size"], "weights": weights}
