"""Turning a picture the way a reader hangs it: head up, and the patient's left on the right."""

import numpy as np
from pydicom import Dataset

from monai_siaug.xray import tags

UPRIGHT = 1
# EXIF's numbers for the eight orientations: whether to transpose, then the step down and the step across.
_TURNS = {
    2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1),
    5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1),
}  # fmt: skip
# Where in the patient a row leads, then a column (PS3.3 C.7.6.1.1.1): left, right, head or foot.
_PATIENT_DIRECTIONS = {"RF": 2, "RH": 3, "LH": 4, "FL": 5, "FR": 6, "HR": 7, "HL": 8}


def patient_directions(dataset: Dataset) -> str:
    """The main direction of the rows and of the columns, such as "LF"."""
    return "".join(part.strip()[:1] for part in tags.code(dataset, "PatientOrientation").split("\\"))


def orientation_of(dataset: Dataset) -> int:
    return _PATIENT_DIRECTIONS.get(patient_directions(dataset), UPRIGHT)


def turned_upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    transpose, down, across = _TURNS.get(orientation, (False, 1, 1))
    return np.ascontiguousarray((stored.T if transpose else stored)[::down, ::across])
