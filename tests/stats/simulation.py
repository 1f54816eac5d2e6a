"""Scores whose true AUROC is known in closed form."""

import numpy as np
from scipy.stats import norm


def simulate(random, patients, labels=3, separation=1.2, prevalence=0.3, most_images=6):
    """Targets, scores and each image's patient. Findings, and most of the noise, belong to the patient.

    Scores have unit variance in each class, and the classes' means lie `separation` apart.
    """
    owner = np.repeat(np.arange(patients), random.integers(1, most_images + 1, patients))
    targets = (random.random((patients, labels)) < prevalence).astype(np.float32)[owner]
    shared, own = random.normal(size=(patients, labels))[owner], random.normal(size=targets.shape)
    return targets, separation * targets + 0.8 * shared + 0.6 * own, owner


def true_auroc(separation):
    return norm.cdf(separation / np.sqrt(2))
