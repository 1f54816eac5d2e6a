"""Which code each stage runs, as a hash that DVC can depend on wherever the package is installed."""

import hashlib
from functools import cache
from pathlib import Path

from monai_siaug import paths

PACKAGE = Path(__file__).parent
_INFERENCE = (
    "networks/encoder networks/convolutions networks/classifier "
    "training/inference training/batches training/hardware metrics"
)
_TRAINING = f"{_INFERENCE} networks/momentum augment/ " + " ".join(
    f"training/{name}" for name in ("starts", "trainer", "update", "optimisation")
)
STAGE_CODE = {
    "ingest": "xray/ transforms datasets/ingest datasets/store",
    "split": "datasets/ xray/selection",
    "pretrain": f"{_TRAINING} networks/ training/pretrain",
    "probe": f"{_INFERENCE} training/starts training/probe training/linear",
    "finetune": f"{_TRAINING} training/finetune training/distil",
    "evaluate": f"{_INFERENCE} evaluation/compare",
    "export": f"{_INFERENCE} export/ evaluation/calibration model_file",
    "report": "evaluation/ metrics model_file overlay",
    "study": "augment/ networks/ training/ studies/ metrics evaluation/intervals",
}


@cache
def source_hash(stage: str) -> str:
    digest = hashlib.sha256()
    for part in STAGE_CODE[stage].split():
        files = sorted((PACKAGE / part).rglob("*.*")) if part.endswith("/") else [PACKAGE / f"{part}.py"]
        for file in files:
            if "__pycache__" not in file.parts:
                digest.update(file.read_bytes())
    return digest.hexdigest()


def write_source_hashes() -> None:
    paths.CODE.mkdir(parents=True, exist_ok=True)
    for stage in STAGE_CODE:
        (paths.CODE / stage).write_text(source_hash(stage))
