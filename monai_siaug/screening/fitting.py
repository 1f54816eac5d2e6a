"""Learning the picture check from unlabelled pictures, of which some may themselves be wrong."""

import warnings
from typing import NamedTuple

import numpy as np
import onnx
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits
from tqdm import trange

from monai_siaug.deployed.model_file import as_input
from monai_siaug.screening.examples import FAULTS, Examples
from monai_siaug.screening.graph import SIDE, Weights, check_graph, feature_graph, middle_emphasis, runner

NAMES = [*FAULTS, "unlike the training pictures"]
_TYPICAL_SHARE = 0.45
_AXES = 64
_PICTURES_PER_AXIS = 10  # or the axes would trace single patients
_CHUNK = 256


class _Round(NamedTuple):
    most_examples: int  # of each fault
    chests: int  # this many times as many harmless variants
    mirrored: int  # and mirrored ones, which are by far the hardest to tell
    log_odds: float  # by which the network must prefer a fault to a chest
    distance: float  # the limit, in median distances


_ROUGH = _Round(most_examples=600, chests=3, mirrored=1, log_odds=2, distance=1.8)
_FINAL = _Round(most_examples=2000, chests=8, mirrored=8, log_odds=1.9, distance=1.75)


@threadpool_limits.wrap(1)  # sums taken in another order would train another network
def fit_check(pictures: np.ndarray, size: int) -> onnx.ModelProto:
    """A check for pictures of `size`, from uint8 `pictures`, which may be reduced copies.

    A network learns whatever it is shown, wrong pictures too. So a rough check first learns from the most
    typical pictures alone, and the final one from all that the rough one passes.
    """
    images, small = as_input(pictures), pictures.shape[1]
    describe = runner(feature_graph(small))
    features = describe(images)
    typical = _typical(features, describe(images[..., ::-1].copy()))

    rough = _learn(pictures[typical], features[typical], _ROUGH)
    scores = runner(check_graph(small, rough, NAMES))(images)
    scores[:, NAMES.index("mirrored")] /= 3  # the chests that only look mirrored are those to learn from
    worst = scores.max(axis=1)
    passed = worst <= max(1, np.median(worst))
    return check_graph(size, _learn(pictures[passed], features[passed], _FINAL), NAMES)


def _typical(features: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """Those nearest to their own mean, found as in least trimmed squares.

    The mean is made symmetrical, as a frontal chest nearly is, so that side views cannot draw it to them.
    """
    typical, emphasis = np.ones(len(features), bool), middle_emphasis()
    for _ in range(5):
        centre = (features[typical] + mirrored[typical]).mean(axis=0) / 2
        distances = np.linalg.norm((features - centre) * emphasis, axis=1)
        typical = distances <= np.quantile(distances, _TYPICAL_SHARE)
    return typical


def _learn(pictures: np.ndarray, features: np.ndarray, settings: _Round) -> Weights:
    each = min(2 * len(pictures), settings.most_examples)
    shares = [settings.chests, *(settings.mirrored if name == "mirrored" else 1 for name in FAULTS)]
    kinds = np.repeat(np.arange(len(shares)), np.multiply(shares, each))
    centre = features.mean(axis=0)
    examples = _described_examples(pictures, kinds, len(centre))
    examples -= centre

    network = MLPClassifier((96,), alpha=0.1, batch_size=128, max_iter=5, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(examples, kinds)
        network.set_params(warm_start=True, max_iter=2, learning_rate_init=2e-4).fit(examples, kinds)
    (hidden_weight, weight), (hidden_bias, bias) = network.coefs_, network.intercepts_
    fault_weight = (weight[:, 1:] - weight[:, :1]) / settings.log_odds
    fault_bias = (bias[1:] - bias[0]) / settings.log_odds

    # A Mahalanobis distance under probabilistic PCA, with the last axis's variance as the noise.
    emphasis = middle_emphasis()
    chests = examples[: each * min(settings.chests, 3)] * emphasis
    count = min(_AXES, len(pictures) // _PICTURES_PER_AXIS)
    _, spreads, directions = randomized_svd(chests, count, n_iter=2, random_state=0)
    axes = directions.T * np.sqrt(1 - spreads[-1] / spreads)
    weighted = (features - centre) * emphasis
    distances = np.linalg.norm(weighted - weighted @ axes @ axes.T, axis=1)
    limit = settings.distance * float(np.median(distances)) + 1e-6
    return Weights(centre, hidden_weight, hidden_bias, fault_weight, fault_bias, emphasis, axes, limit)


def _described_examples(pictures: np.ndarray, kinds: np.ndarray, length: int) -> np.ndarray:
    """The features of one example for each entry of `kinds`: 0 is a chest, and the faults follow."""
    side, rng = min(pictures.shape[1], SIDE), np.random.default_rng(0)
    sources = [Examples(picture, side, rng) for picture in pictures]
    makers, describe = [Examples.chest, *FAULTS.values()], runner(feature_graph(side))
    features = np.empty((len(kinds), length), np.float32)
    for start in trange(0, len(kinds), _CHUNK, desc="Learning the picture check", leave=False, disable=None):
        numbers = range(start, min(start + _CHUNK, len(kinds)))
        made = [makers[kinds[number]](sources[number % len(sources)]) for number in numbers]
        features[numbers] = describe(np.array(made, np.float32)[:, None])
    return features
