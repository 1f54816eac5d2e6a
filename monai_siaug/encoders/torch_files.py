"""Files that torch writes. Each carries a format number, and loads whole or not at all."""

import hashlib
import io
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from monai_siaug.errors import SiaugError, refuse_newer
from monai_siaug.storage.atomic import replacing

FORMAT = 2
_OURS = "monai_siaug"


class Damaged(SiaugError):
    pass


def _write(content: Any, path: Path) -> None:
    # Through memory: torch reports a full disk as an internal error, and Python says what it is.
    serialised = io.BytesIO()
    torch.save(content, serialised)
    with replacing(path) as scratch, serialised.getbuffer() as written:
        scratch.write_bytes(written)


def write_record(record: dict[str, Any], path: Path) -> None:
    _write({"format": FORMAT, **record}, path)


def write_weights(network: nn.Module, description: dict[str, Any], path: Path) -> None:
    """A plain state dict, as MONAI's tools expect. Ours goes where torch keeps a state dict's versions."""
    state: Any = OrderedDict(snapshot(network))
    state._metadata = {_OURS: {"format": FORMAT, **description}}
    _write(state, path)


def _is_intact(path: Path) -> bool:
    """torch.load does not look at the checksums of its ZIP file, and would take zeroed weights."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except zipfile.BadZipFile, EOFError, ValueError:
        return False


def read_record(path: Path) -> dict[str, Any]:
    """What `write_record` wrote, or the description from `write_weights` with the tensors as "weights"."""
    if not path.is_file():
        raise SiaugError(f"There are no weights at {path}. Run the stage that makes them first.")
    if not _is_intact(path):
        raise Damaged(f"{path} is damaged, or is no file of torch's.")
    try:
        record = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError, RuntimeError:
        raise SiaugError(f"{path} holds more than weights.") from None
    if _OURS in getattr(record, "_metadata", {}):
        record = record._metadata[_OURS] | {"weights": dict(record)}
    if not isinstance(record, dict) or "format" not in record:
        raise SiaugError(f"{path} was not written by monai-siaug.")
    refuse_newer(path, record["format"], FORMAT)
    return record


def load_whole(network: nn.Module, weights: dict[str, Tensor], source: Path) -> None:
    wanted = {(key, value.shape) for key, value in network.state_dict().items()}
    misfits = sorted({key for key, _ in wanted ^ {(key, value.shape) for key, value in weights.items()}})
    if misfits:
        raise SiaugError(
            f"The weights in {source} do not fit the network: {len(misfits)} tensors differ, "
            f"such as {misfits[0]}."
        )
    network.load_state_dict(weights)


def snapshot(network: nn.Module) -> dict[str, Tensor]:
    plain = torch.contiguous_format
    return {
        key: value.to("cpu", copy=True, memory_format=plain) for key, value in network.state_dict().items()
    }


def state_hash(network: nn.Module, *facts: Any) -> str:
    digest = hashlib.sha256(repr(facts).encode())
    for tensor in network.state_dict().values():
        digest.update(tensor.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()[:16]


def below(prefix: str, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)}
