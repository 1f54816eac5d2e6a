"""A folder that timm or transformers saved, or an encoder.pt or model.pt of ours."""

from dataclasses import replace
from pathlib import Path

from monai_siaug.encoders.sources import Location, model_folder
from monai_siaug.storage.hashes import file_hash


def locate(name: str, with_weights: bool) -> Location | None:
    path = Path(name).expanduser()
    if path.is_dir():
        location = model_folder(path, "a local folder", "", with_weights)
    elif path.is_file():
        location = Location("a local file", None, weights=path)
    else:
        return None
    return (
        replace(location, revision=f"sha256:{file_hash(location.weights)}") if location.weights else location
    )
