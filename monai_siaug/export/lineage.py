"""Where a model came from, told without a path or a patient. Torch-free: the registry checks it."""

from importlib.metadata import version
from typing import Any

from monai_siaug import paths
from monai_siaug.params import Params
from monai_siaug.report.exposure import split_hashes

_SHAPES_THE_MODEL = {
    "seed",
    "labels",
    "split",
    "model",
    "pretrain",
    "probe",
    "finetune",
    "distil",
    "selection",
    "export",
}


def parameters(params: Params) -> dict[str, Any]:
    recorded = params.model_dump(mode="json", include=_SHAPES_THE_MODEL, context="public")
    recorded["model"]["imagenet_weights"] = "local file" if params.model.imagenet_weights else None
    return {"data": {"size": params.data.size}, **recorded}


def lineage(params: Params, data_hashes: dict[str, str]) -> dict[str, Any]:
    return {
        "monai_siaug": version("monai-siaug"),
        "parameters": parameters(params),
        "data": data_hashes,
        "splits": split_hashes(paths.SPLITS),
    }
