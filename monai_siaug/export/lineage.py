"""Where a model came from, told without a path or a patient. Torch-free: the registry checks it."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from monai_siaug import paths
from monai_siaug.params import Params

_SHAPES_THE_MODEL = {"seed", "labels", "split", "model", "pretrain", "probe", "finetune", "distil", "export"}


def file_hash(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def folder_hashes(folder: Path, pattern: str = "*") -> dict[str, str]:
    files = sorted(file for file in folder.rglob(pattern) if file.is_file())
    return {file.relative_to(folder).as_posix(): file_hash(file) for file in files}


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
