"""Filling a copy of the classifier bundle, and swapping it in only when it is whole."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from ruamel.yaml import YAML

from monai_siaug import paths
from monai_siaug.classifiers.files import architecture
from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.errors import SiaugError
from monai_siaug.storage.locking import sole_writer

TEMPLATE = paths.BUNDLES / "classifier"
METADATA = Path("configs/metadata.json")
CONFIG = Path("configs/inference.yaml")
WEIGHTS = Path("models/model.pt")
INT8_IN_BUNDLE = Path("models/model.int8.onnx")
CARD = Path("docs/model_card.md")


@contextmanager
def new_bundle() -> Iterator[Path]:
    """Yield a copy of the template, which takes the place of the exported bundle if the block succeeds."""
    if not (TEMPLATE / METADATA).is_file():
        raise SiaugError(
            f"There is no {TEMPLATE / METADATA}. Restore it from Git, or from a new `siaug init`."
        )
    target = paths.CLASSIFIER
    scratch = target.with_name(f".partial.{target.name}")
    with sole_writer(target):
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            shutil.copytree(TEMPLATE, scratch / "new", ignore=shutil.ignore_patterns(".*", "models"))
            (scratch / "new" / WEIGHTS.parent).mkdir()
            yield scratch / "new"
            if target.exists():
                target.rename(scratch / "old")
            (scratch / "new").rename(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def fill_metadata(bundle: Path, info: ModelInfo) -> None:
    """The weights must be in the bundle already."""
    yaml = YAML()
    config = yaml.load(bundle / CONFIG)
    config.update(description=architecture(bundle / WEIGHTS), pixel_pipeline=info.pixel_pipeline)
    yaml.dump(config, bundle / CONFIG)
    # monai.bundle.load looks for JSON only.
    (bundle / CONFIG).with_suffix(".json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")

    metadata = json.loads((bundle / METADATA).read_bytes())
    metadata |= {
        "monai_version": version("monai"),
        "pytorch_version": version("torch"),
        "numpy_version": version("numpy"),
        "required_packages_version": {name: version(name) for name in metadata["required_packages_version"]},
        "eval_metrics": {"validation_macro_auroc": info.validation_auroc},
    }
    formats = metadata["network_data_format"]
    formats["inputs"]["image"]["spatial_shape"] = [info.size, info.size]
    formats["outputs"]["pred"] |= {
        "num_channels": len(info.labels),
        "channel_def": dict(enumerate(info.labels)),
    }
    (bundle / METADATA).write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")
