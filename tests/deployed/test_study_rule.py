import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.deployed.study_rule import is_finding, join_images, priority
from monai_siaug.labels.spelling import NO_FINDING

LABELS = ["Mass", NO_FINDING]
PROBABILITY = st.floats(0.001, 0.999)


def test_joining_is_a_grouped_maximum_and_for_a_normal_chest_a_minimum():
    rng = np.random.default_rng(0)
    values, studies = rng.random((60, 2)), rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 60)
    values[rng.random(values.shape) < 0.3] = np.nan
    expected = pd.DataFrame(values, columns=LABELS).groupby(studies).agg({"Mass": "max", NO_FINDING: "min"})
    ids, joined = join_images(values, studies, LABELS)
    assert list(ids) == list(expected.index) and not is_finding(NO_FINDING)
    np.testing.assert_array_equal(joined, expected)


@given(PROBABILITY, PROBABILITY, PROBABILITY)
def test_the_priority_reaches_a_half_just_when_a_finding_is_positive(mass, normal, threshold):
    found = priority({"Mass": mass, NO_FINDING: normal}, dict.fromkeys(LABELS, threshold))
    assert 0 < found < 1 and (found >= 0.5) == (mass >= threshold)


def test_a_rare_finding_far_above_its_threshold_comes_before_a_common_one_just_above():
    thresholds = {"Common": 0.5, "Rare": 0.02, "Unjudged": None}
    rare = priority({"Common": 0.1, "Rare": 0.2, "Unjudged": 1}, thresholds)
    assert rare == pytest.approx(12.25 / 13.25)
    assert rare > priority({"Common": 0.6, "Rare": 0, "Unjudged": 1}, thresholds) == pytest.approx(0.6)
    assert priority({"Unjudged": 1}, {"Unjudged": None}) is None
