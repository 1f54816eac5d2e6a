import numpy as np

from monai_siaug.evaluation.cases import extremes


def test_cases_are_the_extremes_among_known_labels():
    truth = np.array([np.nan, 1, 0, 1, 0, 1, np.nan])
    probabilities = np.array([1, 0.5, 0.8, 0.1, 0.05, 0.9, 0])
    assert extremes(truth, probabilities) == {"Best positive": 5, "Worst positive": 3, "Worst negative": 2}
