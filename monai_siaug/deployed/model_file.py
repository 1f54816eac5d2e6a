"""The exported ONNX file: its inputs, outputs and metadata, and how to run it without torch."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from monai_siaug import paths
from monai_siaug.errors import SiaugError, refuse_newer
from monai_siaug.workers import usable_cores

# Telemetry is on unless this is set during the import, the only time that it is read.
_SWITCH = "ORT_DISABLE_TELEMETRY"
_was_set, os.environ[_SWITCH] = _SWITCH in os.environ, "1"
import onnxruntime  # noqa: E402

if not _was_set:
    del os.environ[_SWITCH]

FORMAT = 2
METADATA_KEY = "monai_siaug"

INPUT = "image"  # float32 [n, 1, size, size], 0 black to 1 white
PROBABILITIES = "probabilities"  # [n, labels], calibrated
UNFAMILIARITY = "unfamiliarity"  # [n], distance from the training images
EMBEDDING = "embedding"  # [n, features]
ACTIVATION_MAPS = "activation_maps"  # [n, labels, rows, columns]
OUTPUTS = (PROBABILITIES, UNFAMILIARITY, EMBEDDING, ACTIVATION_MAPS)


@dataclass(frozen=True)
class ModelInfo:
    """All that a scorer needs besides the graph. Of patients it holds only keyed pseudonyms."""

    labels: list[str]
    size: int
    thresholds: dict[str, float | None]  # positive at or above; None for a label with no verdicts
    unfamiliar_limit: float
    positive_rates: dict[str, float | None] = field(default_factory=dict)  # of verdicts, on validation
    validation_auroc: float | None = None
    parity_error: float | None = None  # largest difference from torch's probabilities
    precision: str = "float32"
    candidate: str = ""
    lineage: dict[str, Any] = field(default_factory=dict)
    pixel_pipeline: int = 1  # the version that made its training pictures
    picture_faults: list[str] = field(default_factory=list)  # what the picture check can find
    drift_reference: dict[str, Any] = field(default_factory=dict)  # validation in aggregate, for monitoring
    no_verdict: dict[str, str] = field(default_factory=dict)  # why a label has no threshold
    mined_reference: bool = False  # its validation labels came from reports, not from a radiologist
    seen: dict[str, Any] = field(default_factory=dict, repr=False)  # see report.exposure; empty in format 1
    format: int = FORMAT

    def to_json(self) -> str:
        return json.dumps(asdict(self), allow_nan=False)


def onnx_path(model: Path) -> Path:
    """The ONNX file of a bundle folder, or the file itself."""
    return model / paths.ONNX_IN_BUNDLE if model.is_dir() else model


def _has_vnni() -> bool:
    processors = Path("/proc/cpuinfo")
    return processors.is_file() and b"_vnni" in processors.read_bytes()


def open_session(graph: Path | bytes, threads: int = 0) -> onnxruntime.InferenceSession:
    """A session that computes what the export checked, whatever the hardware."""
    options = onnxruntime.SessionOptions()
    # Left to itself, the runtime pins a thread to every core of the machine, even those of other jobs.
    options.intra_op_num_threads = threads or usable_cores()
    if not _has_vnni():  # the fastest INT8 kernels overflow without it, and the safe ones are slower
        options.add_session_config_entry("session.x64quantprecision", "1")
    wanted = [("CUDAExecutionProvider", {"use_tf32": 0}), ("CPUExecutionProvider", {})]
    providers = [provider for provider in wanted if provider[0] in onnxruntime.get_available_providers()]
    if len(providers) > 1:
        onnxruntime.preload_dlls()  # pip puts CUDA's libraries where the loader does not look
    return onnxruntime.InferenceSession(graph, options, providers=providers)


def as_input(pictures: np.ndarray) -> np.ndarray:
    """From uint8 pictures of shape [n, size, size]."""
    return pictures[:, None].astype(np.float32) / 255


class OnnxModel:
    def __init__(self, model: Path, threads: int = 0) -> None:
        self.path = onnx_path(model)
        if not self.path.is_file():
            raise SiaugError(f"There is no model at {self.path}.")
        try:
            self.session = open_session(self.path, threads)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise SiaugError(f"{self.path} is not a readable ONNX model: {error}") from None
        self.info = self._read_info()

    def _read_info(self) -> ModelInfo:
        metadata = self.session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in metadata:
            raise SiaugError(f"{self.path} was not exported by monai-siaug: it names no labels.")
        fields = json.loads(metadata[METADATA_KEY])
        refuse_newer(self.path, fields["format"], FORMAT)
        return ModelInfo(**fields)

    def run(self, pictures: np.ndarray, outputs: Sequence[str] = (PROBABILITIES,)) -> list[np.ndarray]:
        """Run on uint8 pictures of shape [n, size, size]."""
        return self.session.run(list(outputs), {INPUT: as_input(pictures)})
