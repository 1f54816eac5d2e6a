import json

import numpy as np
import pandas as pd

from monai_siaug.splits.secret import Secret
from monai_siaug.splits.seen import Seen
from monai_siaug.splits.split_file import unpack


def table(pictures, patients):
    blank = {"sex": "", "age": np.nan, "view": "", "manufacturer": ""}
    return unpack(pd.DataFrame({"digest": list(pictures), "patient": list(patients), **blank}))[0]


def test_a_patient_is_known_by_any_picture_or_by_the_id():
    seen = Seen.of(table("ab", "11")) | Seen.of(table("c", "2"))
    overlap = Seen.unpacked(json.loads(json.dumps(seen.packed()))).among(table("axyz", "7728"))
    assert overlap.by_picture.tolist() == [True, True, False, False]
    assert overlap.by_id.tolist() == [False, False, True, False]
    assert overlap.checked
    assert not Seen().among(table("a", "1")).by_picture.any()


def test_another_secret_cannot_be_checked(workspace):
    theirs = Seen.of(table("ab", "12"))
    Secret.of_workspace()
    ours = table("ab", "12")
    assert not theirs.among(ours).checked
    both = (theirs | Seen.of(ours[:1])).among(ours)
    assert (both.by_picture.tolist(), both.checked) == ([True, False], False)


def test_a_picture_takes_eight_characters():
    names = [str(number) for number in range(3000)]
    [packed] = Seen.of(table(names, ["one"] * 3000)).packed().values()
    assert len(packed["pictures"]) == 8 * 3000
