"""What the picture check learns from: harmless variants of the user's own chests, and faults made of them."""

from collections.abc import Callable

import numpy as np
from PIL import Image


def _resampled(
    picture: Image.Image, side: int, matrix: np.ndarray, middle: np.ndarray, fill: int = 0
) -> np.ndarray:
    """The new picture's centre falls on `middle`, and one of its pixels spans a column of `matrix`."""
    affine = np.c_[matrix, middle - matrix.sum(axis=1) * side / 2].ravel().tolist()
    moved = picture.transform(
        (side, side), Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR, fillcolor=fill
    )
    return np.asarray(moved, np.float32)


def _rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


class Examples:
    """Random examples made of one picture: [side, side] grey levels from 0 to 1.

    Places and lengths are shares of the picture's side.
    """

    def __init__(self, picture: np.ndarray, side: int, rng: np.random.Generator) -> None:
        self._size = len(picture)
        self._padded = Image.fromarray(np.pad(picture, self._size // 2, "edge"))  # no border may show
        self._side, self._rng, self._uniform = side, rng, rng.uniform
        line = (np.arange(side, dtype=np.float32) + 0.5) / side
        self._x, self._y = line[None], line[:, None]

    def _chance(self, share: float) -> bool:
        return self._rng.random() < share

    def _view(
        self, x: float = 0.5, y: float = 0.5, width: float = 1, height: float = 1, tilt: float = 0
    ) -> np.ndarray:
        """About that window, as another radiographer might have placed and exposed it."""
        wobble = self._rng.normal(size=8) * self._uniform(0.2, 1.2)
        extent = np.array([width, height]) * np.exp(0.08 * wobble[:2] + 0.06 * wobble[2])
        matrix = _rotation(tilt + 0.05 * wobble[3]) * extent * self._size / self._side
        middle = (np.array([x, y]) + 0.04 * wobble[4:6] * extent + 0.5) * self._size
        gamma, stretch = float(np.exp(0.3 * wobble[6])), float(0.3 * wobble[7])
        grey = (_resampled(self._padded, self._side, matrix, middle) / 255) ** gamma
        return np.clip(grey + (grey - 0.5) * stretch, 0, 1)

    def _oval(self, x: float, y: float, width: float, height: float, sharpness: float) -> np.ndarray:
        return np.clip(sharpness * (1 - np.hypot((self._x - x) / width, (self._y - y) / height)), 0, 1)

    def _outline(self, width: float) -> np.ndarray:
        return self._oval(
            self._uniform(0.44, 0.56), self._uniform(0.5, 0.8), width, self._uniform(0.7, 1.5), 6
        )

    def _on_dark_ground(self, body: np.ndarray, mask: np.ndarray) -> np.ndarray:
        noise = self._rng.standard_normal(body.shape, np.float32) * self._uniform(0, 0.006)
        return body * mask + (self._view() * self._uniform(0, 0.15) + noise) * (1 - mask)

    def _perhaps_framed(self, grey: np.ndarray, share: float = 0.2) -> np.ndarray:
        """Smaller and a little askew, on black or white, as a collimated or padded film is."""
        if not self._chance(share):
            return grey
        room = self._uniform(0, 0.6) * self._uniform(0.3, 1, 2)
        matrix = _rotation(self._rng.normal(0, 0.08) * self._chance(0.5)) / (1 - room)
        middle = (0.5 + room * self._uniform(-0.4, 0.3, 2)) * self._side
        picture = Image.fromarray(grey.astype(np.float32))
        return _resampled(picture, self._side, matrix, middle, fill=int(self._chance(0.2)))

    def _either_way(self, grey: np.ndarray) -> np.ndarray:
        return grey[:, ::-1] if self._chance(0.5) else grey

    def chest(self) -> np.ndarray:
        """Some get an opaque lung or a narrow body, so that neither disease nor build counts as a fault."""
        grey = self._view()
        if self._chance(0.25):
            x, y = 0.28 if self._chance(0.5) else 0.72, self._uniform(0.3, 0.65)
            lung = self._oval(x, y, self._uniform(0.18, 0.35), self._uniform(0.2, 0.6), 3)
            grey += lung * self._uniform(0.7, 1) * np.maximum(grey.mean() + 0.7 * grey.std() - grey, 0)
        if self._chance(0.1):
            grey *= self._outline(self._uniform(0.42, 0.6))
        return self._perhaps_framed(grey)

    def mirrored(self) -> np.ndarray:
        return self.chest()[:, ::-1]

    def turned(self) -> np.ndarray:
        return np.rot90(self._either_way(self.chest()), int(self._rng.integers(1, 4)))

    def inverted(self) -> np.ndarray:
        return 1 - self.chest()

    def partly_blank(self) -> np.ndarray:
        """The end of a file that is still being written, or any half."""
        grey, level = self._view(), self._rng.choice([0, 0, 0.5, 1])
        if self._chance(0.7):
            grey[round(self._side * self._uniform(0.65, 0.92)) :] = level
        else:
            np.rot90(grey, int(self._rng.integers(4)))[round(self._side * self._uniform(0.3, 0.6)) :] = level
        return grey

    def half(self) -> np.ndarray:
        middle = 0.25 if self._chance(0.5) else 0.75
        return self._view(x=middle, width=0.5) if self._chance(0.3) else self._view(y=middle, height=0.5)

    def side_view(self) -> np.ndarray:
        """The two lungs, widened, laid over each other and set in a body's outline."""
        width, height = self._uniform(0.3, 0.65), self._uniform(0.75, 1.1)
        right, left = (self._view(x, 0.5, width, height, self._rng.normal(0, 0.1)) for x in (0.3, 0.7))
        lungs = right + self._uniform() * (self._either_way(left) - right)
        body = self._on_dark_ground(lungs, self._outline(self._uniform(0.3, 0.7)))
        return self._either_way(self._perhaps_framed(body))

    def no_chest(self) -> np.ndarray:
        """A piece of bone and tissue, whole or cut to the shape of limbs."""
        piece = self._view(*self._uniform(0.2, 0.8, 2), *self._uniform(0.15, 0.5, 2))
        if self._chance(0.8):
            limbs = np.zeros_like(piece)
            x, y = self._x - self._uniform(0.3, 0.7), self._y - self._uniform(0.3, 0.8)
            for angle in self._rng.normal(0, self._uniform(0.2, 1), self._rng.integers(1, 10)):
                along = (x * np.sin(angle) - y * np.cos(angle)) / self._uniform(0.25, 0.7) - self._uniform()
                across = (x * np.cos(angle) + y * np.sin(angle)) / np.exp(self._uniform(-3.6, -1.6))
                limbs = np.maximum(limbs, np.clip(self._uniform(1, 3) * (1 - np.hypot(along, across)), 0, 1))
            piece = self._on_dark_ground(piece, limbs)
        return np.rot90(self._perhaps_framed(piece, 0.4), int(self._rng.integers(4)))


# Each name completes "the picture seems to be".
FAULTS: dict[str, Callable[[Examples], np.ndarray]] = {
    "mirrored": Examples.mirrored,
    "turned": Examples.turned,
    "inverted": Examples.inverted,
    "partly blank": Examples.partly_blank,
    "half a chest": Examples.half,
    "a side view": Examples.side_view,
    "something other than a chest": Examples.no_chest,
}
