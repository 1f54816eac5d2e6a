import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from monai_siaug.stats import drift


def clustered(rng, patients, correlation=0.6):
    owners = np.repeat(np.arange(patients), rng.geometric(0.25, patients))
    shared, own = rng.normal(size=patients)[owners], rng.normal(size=len(owners))
    return {"x": np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own}, owners


def test_with_one_image_a_patient_it_is_welchs_test(monkeypatch):
    monkeypatch.setattr(drift, "TOLERANCE", 0)
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=500), rng.normal(0.3, 1.5, 400)
    reference = drift.baselines({"x": old}, np.arange(500))
    found = drift.shifts({"x": new}, np.arange(400), reference)["x"]
    assert found.z == pytest.approx(ttest_ind(new, old, equal_var=False).statistic, rel=0.002)


def test_the_correlation_within_patients_is_recovered():
    reference = drift.baselines(*clustered(np.random.default_rng(0), 4000))
    assert reference["x"].correlation == pytest.approx(0.6, abs=0.05)
    assert reference["x"].repeats == pytest.approx(7, rel=0.1)  # (2 - p) / p for geometric counts


@pytest.mark.parametrize("named", [True, False])
def test_returning_patients_raise_no_more_false_alarms_than_promised(named):
    rng, scores = np.random.default_rng(1), []
    for _ in range(600):
        reference = drift.baselines(*clustered(rng, 150))
        columns, owners = clustered(rng, 50)
        scores.append(drift.shifts(columns, owners if named else owners * 0 - 1, reference)["x"].z)
    assert 0.015 < (np.abs(scores) > 1.96).mean() < 0.075


def test_no_number_of_images_makes_a_trifle_an_alarm():
    rng, everyone = np.random.default_rng(2), np.arange(200_000)
    reference = drift.baselines({"x": rng.normal(size=200_000), drift.UNFAMILIAR: everyone * 0.0}, everyone)
    later = {"x": rng.normal(0.1, size=200_000), drift.UNFAMILIAR: everyone % 50 == 0}
    assert all(1 < shift.z < 2.3 for shift in drift.shifts(later, everyone, reference).values())


def test_a_reference_holds_only_signals_that_enough_images_state():
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"view": ["AP", "PA", "PA", ""] * 10, "sex": "", "age": np.nan, "patient": ""})
    reference = drift.drift_reference(["Mass"], rng.random((40, 1)), rng.random((40, 5)), np.zeros(40), table)
    assert set(reference) == {
        drift.UNFAMILIAR,
        drift.AP_VIEW,
        *drift.PICTURE_SIGNALS,
        "embedding 1",
        "score: Mass",
    }
    assert reference[drift.AP_VIEW]["mean"] == pytest.approx(1 / 3)
