"""The model's `drift` output: the few numbers of each picture that `siaug monitor` follows."""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import numpy_helper
from sklearn.utils.extmath import randomized_svd

from monai_siaug.deployed.model_file import EMBEDDING, INPUT, UNFAMILIARITY, as_input, open_session
from monai_siaug.deployed.picture_faults import DRIFT
from monai_siaug.screening.graph import attached

MOST_AXES = 13
IMAGES_PER_AXIS = 10  # or the axes would trace single patients

# In the order of stats.drift.PICTURE_SIGNALS, and then the embedding's principal components.
_GRAPH = f"""<ir_version: 10, opset_import: ["" : 18]>
drift (float[n, 1, side, side] {INPUT}, float[n, features] {EMBEDDING}, float[n] {UNFAMILIARITY})
=> (float[n, signals] {DRIFT}) <int64[1] across = {{1}}> {{
    pixels = Flatten({INPUT})
    brightness = ReduceMean(pixels, across)
    offsets = Sub(pixels, brightness)
    spreads = Abs(offsets)
    contrast = ReduceMean(spreads, across)
    distance = Unsqueeze({UNFAMILIARITY}, across)
    centred = Sub({EMBEDDING}, centre)
    components = MatMul(centred, axes)
    {DRIFT} = Concat<axis = 1>(brightness, contrast, distance, components)
}}"""


def with_drift(
    model: onnx.ModelProto, batches: Iterable[np.ndarray], embedding: np.ndarray, distances: np.ndarray
) -> tuple[onnx.ModelProto, np.ndarray]:
    """The model with the output, and that output for the reference images.

    Those come as batches of pictures, and as the model's embedding and unfamiliarity of them.
    """
    centre = embedding.mean(axis=0)
    count = np.clip(len(embedding) // IMAGES_PER_AXIS, 1, MOST_AXES)
    _, spreads, axes = randomized_svd(embedding - centre, count, random_state=0)
    # The ledger keeps float16, so the components are scaled to about 1.
    constants = {"centre": centre, "axes": axes.T * np.sqrt(len(embedding)) / (spreads[0] + 1e-6)}
    part = onnx.parser.parse_model(_GRAPH)
    part.graph.initializer.extend(
        numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()
    )
    session, outputs, done = open_session(part.SerializeToString()), [], 0
    for pictures in batches:
        rows = slice(done, done := done + len(pictures))
        known = {
            EMBEDDING: embedding[rows].astype(np.float32),
            UNFAMILIARITY: distances[rows].astype(np.float32),
        }
        outputs += session.run(None, {INPUT: as_input(pictures), **known})
    return attached(model, part), np.concatenate(outputs)
