from base64 import b64decode
from io import BytesIO
from types import SimpleNamespace

import numpy as np
from PIL import Image
from scipy.special import expit

from monai_siaug.report.cases import cases, extremes
from monai_siaug.report.evidence import gather
from monai_siaug.report.scoring import Scored
from tests.splits.builders import make_cohort


def test_cases_are_the_extremes_among_known_labels():
    truth = np.array([np.nan, 1, 0, 1, 0, 1, np.nan])
    probabilities = np.array([1, 0.5, 0.8, 0.1, 0.05, 0.9, 0])
    assert extremes(truth, probabilities) == {"Best positive": 5, "Worst positive": 3, "Worst negative": 2}


def test_a_rare_label_s_map_is_painted_where_it_rises_above_the_usual(tmp_path):
    cohort = make_cohort(tmp_path, 60, labels=["Rare"])
    maps = np.full((len(cohort), 1, 4, 4), -5, np.float32)
    maps[cohort.targets[:, 0] == 1, 0, 0, 3] = -1
    probabilities = expit(maps.mean(axis=(2, 3)))
    rows = {picture.tobytes(): row for row, picture in enumerate(cohort.pictures(np.arange(len(cohort))))}
    model = SimpleNamespace(run=lambda pictures, _: [maps[[rows[each.tobytes()] for each in pictures]]])
    scored = Scored(cohort, ["Rare"], [0], cohort.targets, probabilities, [None], np.zeros(len(cohort), bool))

    best = cases(model, gather("Test", scored, 100))["Rare"][0]

    painted = np.asarray(Image.open(BytesIO(b64decode(best.source.partition(",")[2]))), float)
    tint = painted[..., 0] - painted[..., 2]
    assert tint[:8, -8:].mean() > 50
    assert tint[-8:, :8].mean() < 5
