"""Where a model came from, told without a path or a patient. Torch-free: the registry checks it."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from monai_siaug import paths
from monai_siaug.params import Params
from monai_siaug.storage.hashes import file_hash

_SHAPES_THE_MODEL = {"seed", "labels", "split", "model", "pretrain", "probe", "finetune", "distil", "export"}


def split_hashes(splits: Path) -> dict[str, str]:
    """Of the files that a model learns from or is judged on. External sites come and go without it."""
    return {part: file_hash(splits / f"{part}.parquet") for part in ("pool", "train", "validation", "test")}


def parameters(params: Params) -> dict[str, Any]:
    recorded = params.model_dump(mode="json", include=_SHAPES_THE_MODEL)
    recorded["model"]["imagenet_weights"] = "local file" if params.model.imagenet_weights else None
    return {"data": {"size": params.data.size}, **recorded}


def lineage(params: Params, data_hashes: dict[str, str]) -> dict[str, Any]:
    return {
        "monai_siaug": version("monai-siaug"),
        "parameters": parameters(params),
        "data": data_hashes,
        "splits": split_hashes(paths.SPLITS),
    }
