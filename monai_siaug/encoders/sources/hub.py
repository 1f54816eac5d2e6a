"""`hf:OWNER/NAME`, perhaps with `@REVISION`: a model on the Hugging Face hub."""

from pathlib import Path

from monai_siaug.encoders.sources import WEIGHTS, Location, model_folder
from monai_siaug.errors import SiaugError


def download(repository: str, file: str, revision: str | None = None) -> Path:
    """A file that was downloaded once is never asked for again, so a run does not change under the user."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(
            hf_hub_download(repository, file, revision=revision, headers={"user-agent": "monai-siaug"})
        )
    except Exception as error:  # the hub client's errors share no narrower base
        raise SiaugError(
            f"model.encoder: could not download {file} from huggingface.co/{repository} "
            f"({type(error).__name__}). Check the name. Without internet, download that model on another "
            "machine and name its folder (for resnet18 and resnet50, its file as model.imagenet_weights). "
            "To do without its weights, set pretrain.start to random, finetune.baselines to [scratch] and "
            "probe.frozen to false."
        ) from None


def locate(name: str, with_weights: bool) -> Location | None:
    if not name.startswith("hf:"):
        return None
    repository, _, revision = name.removeprefix("hf:").partition("@")
    config = download(repository, "config.json", revision or None)
    commit = config.parent.name
    others = [WEIGHTS] * with_weights + ["preprocessor_config.json"] * (
        b'"architecture"' not in config.read_bytes()
    )
    for file in others:
        download(repository, file, commit)
    return model_folder(config.parent, f"hf:{repository}", commit, with_weights)
