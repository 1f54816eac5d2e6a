import numpy as np
import pytest

from benchmarks.gate import SETTINGS, passes


def rate(setting, patients, falls, trials):
    random = np.random.default_rng(7)
    return np.mean([passes(random, patients, SETTINGS[setting], falls, 100) for _ in range(trials)])


@pytest.mark.parametrize("patients", [50, 200])
def test_a_worse_model_seldom_passes_however_few_the_patients(patients):
    assert rate("1 finding", patients, 0.05, trials=100) <= 0.05


def test_an_equal_model_passes_unless_one_finding_collapses():
    assert rate("5 findings", 400, 0, trials=10) >= 0.9
    assert rate("5 findings", 400, np.array([0.15, -0.04, -0.04, -0.04, -0.04]), trials=10) <= 0.1
