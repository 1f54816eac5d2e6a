import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from monai_siaug.stats.intervals import Bootstrap, interval
from monai_siaug.stats.non_inferiority import compare
from tests.stats.simulation import simulate, true_auroc

STUDIES, RESAMPLES = 400, 300


def macro_auroc_interval(targets, scores, patients, resamples=1000, seed=0):
    return interval(Bootstrap(patients, resamples, seed).areas(targets, scores)[0].mean(axis=0))


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for _, low, high in intervals])


@pytest.fixture(scope="module")
def studies():
    random = np.random.default_rng(0)
    return [simulate(random, patients=200, labels=2) for _ in range(STUDIES)]


def test_intervals_cover_the_true_auroc(studies):
    intervals = [macro_auroc_interval(*study, RESAMPLES, seed) for seed, study in enumerate(studies)]
    assert 0.92 <= coverage(intervals, true_auroc(1.2)) <= 0.98


def test_resampling_images_instead_of_patients_would_not(studies):
    intervals = [
        macro_auroc_interval(targets, scores, np.arange(len(targets)), RESAMPLES)
        for targets, scores, _ in studies[:100]
    ]
    assert coverage(intervals, true_auroc(1.2)) < 0.85


def test_paired_intervals_cover_the_true_difference(studies):
    random = np.random.default_rng(1)
    intervals = []
    for targets, scores, patients in studies:
        noisier = scores + random.normal(0, 0.75, scores.shape)  # a standard deviation of 1.25 in all
        intervals.append(compare(targets, scores, noisier, patients, RESAMPLES).macro)
    assert 0.92 <= coverage(intervals, true_auroc(1.2) - true_auroc(1.2 / 1.25)) <= 0.98


def test_the_value_is_the_data_s_own_and_the_ends_are_repeatable(studies):
    targets, scores, patients = studies[0]
    found = macro_auroc_interval(targets, scores, patients)
    assert found.value == pytest.approx(roc_auc_score(targets, scores))
    pseudonyms = np.random.default_rng(0).permutation(200).astype(str)
    assert macro_auroc_interval(targets, scores, pseudonyms[patients]) == found


def test_two_models_with_one_ranking_differ_by_exactly_nothing(studies):
    targets, scores, patients = studies[0]
    assert compare(targets, scores, 3 * scores - 1, patients).macro == (0, 0, 0)


def test_too_few_patients_cannot_be_compared():
    targets, scores, patients = simulate(np.random.default_rng(0), patients=15)
    assert compare(targets, scores, -scores, patients) is None


def test_proportions_agree_with_the_binomial_and_never_claim_certainty():
    rows = np.arange(1000)
    hits = np.stack([rows < 300, rows >= 0, rows < 0, rows >= 0], axis=1)
    among = np.stack([rows >= 0, rows < 12, rows < 12, rows < 0], axis=1)
    some, every, none, undefined = Bootstrap(rows).proportions(hits, among)
    assert some == pytest.approx((0.3, *binomtest(300, 1000).proportion_ci()), abs=0.005)
    assert every == pytest.approx((1, *binomtest(12, 12).proportion_ci()))
    assert none == pytest.approx((0, *binomtest(0, 12).proportion_ci()))
    assert np.isnan(undefined).all()
