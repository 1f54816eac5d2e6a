import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from monai_siaug.stats.calibration import fit_calibration, fit_threshold, fit_thresholds
from tests.stats.simulation import simulate

YOUDEN = (None, None)


@pytest.mark.parametrize("scale", [0.01, 1, 300])
def test_calibration_recovers_the_true_posterior_at_any_scale(scale):
    targets, scores, patients = simulate(np.random.default_rng(0), 20_000, labels=1, most_images=1)
    targets[::5] = np.nan
    slope, offset = fit_calibration(targets, scale * scores, patients)
    # For unit normals 1.2 apart, the log odds are linear in the score.
    assert slope[0] * scale == pytest.approx(1.2, abs=0.05)
    assert offset[0] == pytest.approx(logit(0.3) - 1.2**2 / 2, abs=0.06)


def test_perfect_separation_does_not_give_certainty_and_a_bad_label_is_not_reversed():
    targets, _, patients = simulate(np.random.default_rng(0), 100, labels=2)
    logits = (2 * targets - 1) * [20, -20]
    slope, offset = fit_calibration(targets, logits, patients)
    assert (slope > 0).all()
    assert 0.95 < expit(slope * logits + offset)[:, 0].max() < 0.999


def test_rare_labels_share_a_line_and_get_no_threshold():
    targets, scores, patients = simulate(np.random.default_rng(0), 200)
    targets[:, 1] = patients < 9
    targets[:, 2] = np.nan
    slope, offset = fit_calibration(targets, scores, patients)
    assert (slope[1], offset[1]) == (slope[2], offset[2]) != (slope[0], offset[0])
    thresholds = fit_thresholds(targets, expit(scores), patients, [YOUDEN] * 3)
    assert [threshold is None for threshold in thresholds] == [False, True, True]


def one_label(seed):
    targets, scores, _ = simulate(np.random.default_rng(seed), 100, labels=1, prevalence=0.5)
    targets[::7] = np.nan
    probabilities = expit(scores.round(1))

    def rates(cut):
        return np.mean(probabilities[targets == 1] >= cut), np.mean(probabilities[targets == 0] < cut)

    return (targets[:, 0], probabilities[:, 0]), rates, np.unique(probabilities)


@given(st.integers(0, 1000))
def test_no_cut_beats_youden_s(seed):
    data, rates, cuts = one_label(seed)
    threshold = fit_threshold(*data)
    assert sum(rates(threshold)) == pytest.approx(max(sum(rates(cut)) for cut in cuts))


@given(st.integers(0, 1000), st.sampled_from([0.5, 0.9, 1.0]))
def test_a_target_sensitivity_is_reached_at_the_best_specificity(seed, target):
    data, rates, cuts = one_label(seed)
    sensitivity, specificity = rates(fit_threshold(*data, sensitivity=target))
    assert sensitivity >= target
    assert specificity == max(other for reached, other in map(rates, cuts) if reached >= target)


@given(st.integers(0, 1000), st.sampled_from([0.5, 0.9, 1.0]))
def test_a_target_specificity_is_reached_at_the_best_sensitivity(seed, target):
    data, rates, cuts = one_label(seed)
    sensitivity, specificity = rates(fit_threshold(*data, specificity=target))
    assert specificity >= target
    assert sensitivity == max((other for other, reached in map(rates, cuts) if reached >= target), default=0)


def test_a_label_that_is_not_shown_to_beat_chance_gets_no_threshold():
    separation = np.repeat([-0.2, 0, 1.5], [5, 60, 5])
    targets, scores, patients = simulate(np.random.default_rng(0), 100, 70, separation)
    given = np.array(fit_thresholds(targets, expit(scores), patients, [YOUDEN] * 70)) != None  # noqa: E711
    assert not given[:5].any() and given[5:65].sum() <= 4 and given[65:].all()


def test_a_threshold_lies_midway_across_a_gap():
    targets = (np.arange(40) % 2)[:, None].astype(np.float32)
    assert fit_thresholds(targets, 0.2 + 0.7 * targets, np.arange(40), [YOUDEN]) == [pytest.approx(0.55)]
