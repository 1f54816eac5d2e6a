"""Reading what a model's picture check says."""

import numpy as np

OUTPUT = "picture_faults"  # [n, faults], in the order of ModelInfo.picture_faults; at fault above 1
DRIFT = "drift"  # [n, a few], whose mean over many pictures moves when the population does


def reasons(names: list[str], scores: np.ndarray) -> list[str]:
    """Why each picture must not be judged, or "". The first fault is the most specific."""
    return [
        next((f"the picture seems {name}" for name, found in zip(names, row, strict=True) if found), "")
        for row in (scores > 1).tolist()
    ]
