import shutil
from pathlib import Path

import gto.api
import pytest

from monai_siaug.errors import SiaugError
from monai_siaug.registry.fetch import resolve_model
from tests.registry.workspace import commit, export, release


def test_only_the_registered_bytes_are_handed_out(images, registry):
    model = release(noise=0)
    cached = resolve_model("classifier@v1.0.0").file
    cached.write_bytes(b"damaged")
    assert resolve_model("classifier@v1.0.0").file.read_bytes() == model

    stored = next(
        file for file in Path(".dvc/cache").rglob("*") if file.is_file() and file.read_bytes() == model
    )
    stored.unlink()
    stored.write_bytes(model[:-1] + b"?")
    registry("get", "v1.0.0", "-o", "model.onnx")  # from our cache, without DVC
    assert Path("model.onnx").read_bytes() == model
    with pytest.raises(SiaugError, match="exists already"):
        registry("get", "v1.0.0", "-o", "model.onnx")

    cached.unlink()
    for target in ("other.onnx", "bundle"):
        with pytest.raises(SiaugError, match="does not have the registered hash"):
            registry("get", "v1.0.0", "-o", target)
        assert not Path(target).exists() and not cached.exists()

    shutil.rmtree(".dvc/cache")
    with pytest.raises(SiaugError, match="dvc push --all-tags"):
        resolve_model("classifier@v1.0.0")


def test_foreign_and_newer_tags_are_refused(images):
    export(noise=0)
    commit()
    gto.api.register(".", "classifier", "HEAD", version="v1.0.0")
    with pytest.raises(SiaugError, match="no hash to check"):
        resolve_model("classifier@v1.0.0")
    export(noise=1)
    commit()
    gto.api.register(".", "classifier", "HEAD", version="v2.0.0", message='Register\n\n{"format": 3}')
    with pytest.raises(SiaugError, match="Upgrade monai-siaug"):
        resolve_model("classifier@v2.0.0")
