import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as sklearn

from monai_siaug.errors import SiaugError
from monai_siaug.stats import metrics

SHAPE = (24, 3)
partly_known = arrays(np.float32, SHAPE, elements=st.sampled_from([0, 1, np.nan]), fill=st.nothing())
fully_known = arrays(np.float32, SHAPE, elements=st.sampled_from([0, 1]), fill=st.nothing())
tied_scores = arrays(np.float32, SHAPE, elements=st.sampled_from([0, 0.25, 0.5, 0.75, 1]), fill=st.nothing())


@given(partly_known, tied_scores)
def test_auroc_matches_scikit_learn_with_ties_and_unknown_labels(targets, scores):
    for truth, score, found in zip(targets.T, scores.T, metrics.label_aurocs(targets, scores), strict=True):
        known = ~np.isnan(truth)
        if len(set(truth[known])) == 2:
            assert found == pytest.approx(sklearn.roc_auc_score(truth[known], score[known]))
        else:
            assert np.isnan(found)


@given(partly_known, tied_scores, arrays(np.int64, 8, elements=st.integers(0, 3), fill=st.nothing()))
def test_weighting_patients_is_repeating_their_images(targets, scores, times):
    patients = np.arange(len(targets)) % len(times)
    found = metrics.Ranking(targets[:, 0], scores[:, 0], patients).areas(times[:, None].astype(float))[:, 0]
    rows = np.repeat(np.arange(len(targets)), times[patients] * ~np.isnan(targets[:, 0]))
    truth, score = targets[rows, 0], scores[rows, 0]
    if len(set(truth)) == 2:
        expected = [sklearn.roc_auc_score(truth, score), sklearn.average_precision_score(truth, score)]
        assert found == pytest.approx(expected)
    else:
        assert np.isnan(found).all()


@given(fully_known, tied_scores)
def test_losses_match_scikit_learn(targets, scores):
    found = metrics.headline_figures(targets, scores)
    assert found["hamming_loss"] == pytest.approx(sklearn.hamming_loss(targets, scores >= 0.5), abs=1e-6)
    assert found["ranking_error"] == pytest.approx(sklearn.label_ranking_loss(targets, scores), abs=1e-6)


@given(fully_known, tied_scores)
def test_an_unknown_label_or_image_changes_no_loss(targets, scores):
    padded = np.pad(targets, (0, 1), constant_values=np.nan), np.pad(scores, (0, 1), constant_values=0.6)
    for name in ("macro_auroc", "hamming_loss", "ranking_error"):
        assert metrics.headline_figures(*padded)[name] == metrics.headline_figures(targets, scores)[name]


def three_labels():
    """Ten positive patients, nine with two images each, and nine negative ones."""
    patients = np.arange(80) // 2
    targets = np.stack([patients < 10, patients < 9, patients >= 9], axis=1).astype(np.float32)
    return targets, patients.astype(str)


def test_support_counts_patients_on_both_sides():
    assert metrics.well_supported(*three_labels()).tolist() == [True, False, False]


def test_a_label_with_too_few_cases_has_no_say_and_no_figure():
    targets, patients = three_labels()
    scores = targets * [1, -1, -1]
    assert metrics.selection_auroc(targets, scores, patients) == 1
    found = json.loads(json.dumps(metrics.headline_figures(targets, scores, patients), allow_nan=False))
    assert (found["macro_auroc"], found["auroc"]) == (1, [1, None, None])


def test_choosing_without_any_supported_label_is_refused():
    targets, patients = three_labels()
    with pytest.raises(SiaugError, match=r"validation set \(the nearest has 9 and 31\)"):
        metrics.selection_auroc(targets[:, 1:], targets[:, 1:], patients)


def test_a_diverged_model_has_no_auroc():
    targets, _ = three_labels()
    scores = targets.copy()
    scores[0, 0] = np.nan
    assert np.isnan(metrics.label_aurocs(targets, scores)).tolist() == [True, False, False]
