"""What became of one file."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from monai_siaug.xray import Header


class Status(StrEnum):
    OK = "ok"
    UNFAMILIAR = "unfamiliar"
    SKIPPED = "skipped"
    FAILED = "failed"


class Retry(StrEnum):
    """Whether later runs try a file again although it has not changed."""

    NEVER = "never"  # the cause is in the file
    ALWAYS = "always"  # the cause is outside it, such as a permission or a mount
    TWICE = "twice"  # a crash or hang could be either
    ONCE = "once"


@dataclass
class Outcome:
    status: Status
    message: str = ""
    header: Header | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    positive: dict[str, bool] = field(default_factory=dict)  # only the labels that have a verdict
    embedding: np.ndarray | None = None
    heatmap: str = ""
    stamp: str = ""  # of the file as it was read
    retry: Retry = Retry.NEVER
