"""Reading and writing weights. A file loads whole or not at all."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from monai_siaug import paths
from monai_siaug.classifiers.classifier import Classifier
from monai_siaug.encoders.encoder import Encoder
from monai_siaug.errors import SiaugError, refuse_newer
from monai_siaug.storage.atomic import replacing

FORMAT = 1


def write_record(record: dict[str, Any], path: Path) -> None:
    # Through memory: torch reports a full disk as an internal error, and Python says what it is.
    serialised = io.BytesIO()
    torch.save({"format": FORMAT, **record}, serialised)
    with replacing(path) as scratch:
        scratch.write_bytes(serialised.getbuffer())


def read_record(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise SiaugError(f"There are no weights at {path}. Run the stage that makes them first.")
    try:
        record = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError):
        raise SiaugError(f"{path} is damaged, or holds more than weights.") from None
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
            f"such as {misfits[0]}. Check model.encoder."
        )
    network.load_state_dict(weights)


def snapshot(network: nn.Module) -> dict[str, Tensor]:
    plain = torch.contiguous_format
    return {
        key: value.to("cpu", copy=True, memory_format=plain) for key, value in network.state_dict().items()
    }


def save_encoder(encoder: Encoder, path: Path) -> None:
    write_record({"name": encoder.name, "encoder": snapshot(encoder)}, path)


def save_classifier(classifier: Classifier, path: Path) -> None:
    record = {
        "name": classifier.encoder.name,
        "encoder": snapshot(classifier.encoder),
        "head": snapshot(classifier.head),
        "labels": classifier.labels,
        "size": classifier.size,
    }
    write_record(record, path)


def load_classifier(path: Path | str) -> Classifier:
    path = Path(path)
    record = read_record(path)
    if "head" not in record:
        raise SiaugError(f"{path} holds no classifier.")
    classifier = Classifier(Encoder(record["name"]), record["labels"], record["size"])
    load_whole(classifier.encoder, record["encoder"], path)
    load_whole(classifier.head, record["head"], path)
    return classifier.eval()


def load_candidate(name: str, labels: list[str]) -> Classifier:
    file = paths.candidate(name) / "model.pt"
    if not file.is_file():
        raise SiaugError(f"There is no {file}. Run `dvc repro` to train it.")
    classifier = load_classifier(file)
    if classifier.labels != labels:
        raise SiaugError(f"{file} was trained on other labels than the splits hold. Run `dvc repro`.")
    return classifier


def load_imagenet(encoder: Encoder, path: Path | None) -> None:
    """Load a timm or torchvision ResNet from a safetensors file, by default timm's from Hugging Face."""
    path = path or _download_imagenet(encoder.name)
    try:
        weights = {key: value for key, value in load_file(path).items() if not key.startswith("fc.")}
    except (SafetensorError, OSError) as error:
        raise SiaugError(
            f"model.imagenet_weights: {path} is not a readable safetensors file ({error})."
        ) from None
    if "conv1.weight" in weights:
        # A grey picture has equal red, green and blue.
        weights["conv1.weight"] = weights["conv1.weight"].float().sum(1, keepdim=True)
    load_whole(encoder.resnet, weights, path)


def _download_imagenet(name: str) -> Path:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    constants.HF_HUB_DISABLE_TELEMETRY = True
    repository = f"timm/{name}.a1_in1k"
    cached = try_to_load_from_cache(repository, "model.safetensors")
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the hub client's errors share no narrower base
        raise SiaugError(
            f"Could not download ImageNet weights ({type(error).__name__}). Fetch model.safetensors from "
            f"huggingface.co/{repository} on another machine and set model.imagenet_weights to it."
        ) from None
