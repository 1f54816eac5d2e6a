"""Whether two pictures are one exposure, whatever was done to its size, compression and window.

Everything works on thumbnails. Ribs and vessels tell films apart, so only detail of that scale is compared,
and each region counts alike, or a bright marker or a black border would decide.
"""

from functools import cache

import numpy as np
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d

SIDE = 32
# Between what copies reach and what a patient's most similar follow-up film does; see docs/splits.md.
MAX_DIFFERENCE = 0.045
_NOISE = 1.5  # grey levels of detail that compression may add or remove
_LOWEST, _HIGHEST = 6, 18  # half-waves across the picture that a signature describes


def thumbnails(pictures: np.ndarray) -> np.ndarray:
    size = pictures.shape[-1]
    shares = np.eye(SIDE, dtype=np.float32).repeat(size, axis=1).reshape(SIDE, size, SIDE).sum(axis=2) / size
    return np.rint(_both_ways(shares, pictures)).astype(np.uint8)


def signatures(thumbs: np.ndarray) -> np.ndarray:
    """Unit vectors that point much the same way for copies: cheap, but not enough to decide."""
    detail = _detail(thumbs)
    detail /= np.sqrt(_both_ways(_blur(2), detail**2) + _NOISE**2)
    waves = _both_ways(dct(np.eye(SIDE, dtype=np.float32), axis=0, norm="ortho")[:_HIGHEST], detail)
    frequency = np.hypot(*np.mgrid[:_HIGHEST, :_HIGHEST])
    return unit(waves[:, (frequency >= _LOWEST) & (frequency < _HIGHEST)])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-3)


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of thumbnails, the share of detail that differs: 0 for a copy, about 1 for noise."""
    # A window may cut levels off, which cannot be undone. So each is given the other's levels in turn.
    return np.minimum(_unexplained(first, second), _unexplained(second, first))


def _unexplained(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    matched = np.empty((len(source), SIDE**2), np.uint8)
    order = source.reshape(matched.shape).argsort(axis=1, kind="stable")
    np.put_along_axis(matched, order, np.sort(target.reshape(matched.shape), axis=1, kind="stable"), axis=1)
    ours, theirs = _detail(matched.reshape(source.shape)), _detail(target)
    energy = ours**2 + theirs**2
    weight = 1 / (_both_ways(_blur(2), energy) + 2 * _NOISE**2)
    differing, total = (
        (part * weight)[:, 1:-1, 1:-1].sum(axis=(1, 2)) for part in ((ours - theirs) ** 2, energy)
    )
    return (differing + 1) / (total + 1)  # a picture without detail is a copy of nothing


def _detail(thumbs: np.ndarray) -> np.ndarray:
    return _both_ways(_blur(0.6), thumbs) - _both_ways(_blur(1.5), thumbs)


@cache
def _blur(sigma: float) -> np.ndarray:
    return gaussian_filter1d(np.eye(SIDE, dtype=np.float32), sigma, axis=0)


def _both_ways(matrix: np.ndarray, pictures: np.ndarray) -> np.ndarray:
    """Apply a linear filter down and across."""
    return matrix @ pictures.astype(np.float32, copy=False) @ matrix.T
