"""The workspace's picture check: fitted by the split stage, and put into the model at export."""

import hashlib
from collections.abc import Callable, Iterator

import numpy as np
import onnx
from tqdm import tqdm

from monai_siaug import paths
from monai_siaug.deployed.model_file import as_input
from monai_siaug.deployed.picture_faults import reasons
from monai_siaug.screening.fitting import NAMES, fit_check
from monai_siaug.screening.graph import SIDE, area_weights, runner
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.code_hash import code_hash

FILE = paths.SPLITS / "picture-check.onnx"
FEWEST_PICTURES, MOST_PICTURES = 200, 3000
_BATCH = 32

Read = Callable[[np.ndarray], np.ndarray]  # from slots to uint8 [n, size, size]


def _batches(read: Read, slots: np.ndarray, title: str) -> Iterator[np.ndarray]:
    with tqdm(desc=title, total=len(slots), unit=" pictures", leave=False, disable=None) as progress:
        for start in range(0, len(slots), _BATCH):
            yield (pictures := read(slots[start : start + _BATCH]))
            progress.update(len(pictures))


def _fitted(sample: np.ndarray, size: int) -> onnx.ModelProto:
    """New labels do not change the sample, so a round of labelling finds the last fit."""
    key = hashlib.sha256(f"{code_hash('split')} {size}".encode() + sample.tobytes()).hexdigest()[:16]
    kept = paths.FEATURES / f"picture-check.{key}.onnx"
    if not kept.exists():
        for earlier in paths.FEATURES.glob("picture-check.*"):
            earlier.unlink()
        with replacing(kept) as scratch:
            scratch.write_bytes(fit_check(sample, size).SerializeToString())
    return onnx.load(kept)


def screen(read: Read, learn_from: np.ndarray, judge: np.ndarray) -> list[str]:
    """Fit and store the check, and say what is wrong with each picture of `judge`, or "".

    It learns from the start of `learn_from`, whose order should be as good as random.
    """
    if len(learn_from) < FEWEST_PICTURES:
        FILE.unlink(missing_ok=True)
        print(
            f"No picture check: it learns from at least {FEWEST_PICTURES} training pictures, labelled or "
            f"not, and there are {len(learn_from)}. Side views and turned films will not be noticed."
        )
        return [""] * len(judge)
    size = read(learn_from[:1]).shape[1]
    shrink = area_weights(size, min(size, 2 * SIDE)).astype(np.float32)
    sample = _batches(read, learn_from[:MOST_PICTURES], "Reading a sample")
    check = _fitted(
        np.concatenate([np.rint(shrink @ each @ shrink.T).astype(np.uint8) for each in sample]), size
    )
    with replacing(FILE) as scratch:
        scratch.write_bytes(check.SerializeToString())
    score = runner(check)
    batches = _batches(read, judge, "Checking the pictures")
    return [reason for pictures in batches for reason in reasons(NAMES, score(as_input(pictures)))]


def load_check() -> onnx.ModelProto | None:
    """None if there were too few pictures to learn one."""
    return onnx.load(FILE) if FILE.exists() else None
