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
    """Whether later runs read a file again although it has not changed."""

    NEVER = "never"  # the cause is in the file
    ALWAYS = "always"  # the cause is outside it, such as a permission or a mount
    TWICE = "twice"  # a crash or hang could be either
    ONCE = "once"
    IDENTIFY = "identify"  # release 0.1.0 kept no digest of it


@dataclass
class Outcome:
    status: Status
    message: str = ""
    probabilities: dict[str, float] = field(default_factory=dict)
    positive: dict[str, bool] = field(default_factory=dict)  # only the labels that have a verdict
    embedding: np.ndarray | None = None
    drift: np.ndarray | None = None
    heatmap: str = ""
    retry: Retry = Retry.NEVER


@dataclass
class Film:
    """A file on its way through a worker. With neither picture nor outcome, it is one that we know."""

    stamp: str = ""  # of the file as it was read
    header: Header = field(default_factory=Header)
    content: str = ""  # a digest of its bytes
    origin: bytes | None = None  # its patient and study, only where reports were asked for
    picture: np.ndarray | None = None
    outcome: Outcome | None = None
