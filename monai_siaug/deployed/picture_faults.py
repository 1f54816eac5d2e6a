"""Reading what a model's picture check says."""

import numpy as np

OUTPUT = "picture_faults"  # [n, faults], in the order of ModelInfo.picture_faults; at fault above 1
DRIFT = "drift"  # [n, a few], whose mean over many pictures moves when the population does


def reasons(names: list[str], scores: np.ndarray) -> list[str]:
    """Why each picture must not be judged, or ""."""
    return [f"the picture seems to be {names[row.argmax()]}" if row.max() > 1 else "" for row in scores]
