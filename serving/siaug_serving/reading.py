"""From a file to the picture that a model sees, or to the reason why there is none."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monai_siaug.xray import Header, NotAnImage, UnreadableImage, read_header, read_xray
from monai_siaug.xray.selection import skip_reason
from siaug_serving.inputs import stamp_of
from siaug_serving.outcome import Outcome, Retry, Status


@dataclass
class Film:
    picture: np.ndarray
    header: Header
    stamp: str = ""


def read_film(path: Path, size: int) -> Film | Outcome:
    try:
        stamp = stamp_of(path.stat())
        result = _decode(path, size)
        if stamp_of(path.stat()) != stamp:
            return Outcome(Status.FAILED, "the file changed while it was read", retry=Retry.ALWAYS)
    except OSError as error:
        return Outcome(Status.FAILED, error.strerror or str(error), retry=Retry.ALWAYS)
    result.stamp = stamp
    return result


def _decode(path: Path, size: int) -> Film | Outcome:
    header = None
    try:
        header = read_header(path)  # first, so that a CT series is skipped without being decoded
        if reason := skip_reason(header):
            return Outcome(Status.SKIPPED, reason, header)
        return Film(read_xray(path).picture(size), header)
    except NotAnImage as error:
        return Outcome(Status.SKIPPED, str(error), header)
    except UnreadableImage as error:
        return Outcome(Status.FAILED, str(error), header)
    except OSError:
        raise
    except Exception as error:  # out of memory, or a fault in a library: the other files still get scores
        return Outcome(Status.FAILED, f"{type(error).__name__}: {error}", header, retry=Retry.TWICE)
