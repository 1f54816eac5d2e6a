"""Drawing one frontal chest from soft shapes.

Body coordinates run from -1 to 1: x towards the patient's left (the viewer's right), y towards the feet.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from PIL import Image

FINDINGS = ("Cardiomegaly", "Consolidation", "Mass", "Pleural Effusion")


@dataclass(frozen=True)
class Build:
    """What stays the same from one of a patient's studies to the next."""

    width: float
    diaphragm: float
    heart: float
    fat: float
    rib_spacing: float
    rib_density: float
    breasts: float

    @classmethod
    def random(cls, rng: np.random.Generator, female: bool) -> Build:
        return cls(
            width=rng.uniform(0.66, 0.8),
            diaphragm=rng.uniform(0.4, 0.56),
            heart=rng.uniform(0.25, 0.31),
            fat=rng.uniform(0, 1),
            rib_spacing=rng.uniform(0.135, 0.17),
            rib_density=rng.uniform(0.05, 0.11),
            breasts=rng.uniform(0.04, 0.12) if female else 0,
        )


def draw_chest(build: Build, findings: Collection[str], side: int, rng: np.random.Generator) -> np.ndarray:
    """float32 [side, side], 0 black to 1 white."""
    x, y = _positioned(side, rng)
    out = np.abs(x)
    wall = build.width * np.sqrt(np.clip(1 - (np.minimum(y - 0.3, 0) / 1.12) ** 2, 0, 1)) ** 0.8
    dome = build.diaphragm + rng.uniform(-0.04, 0.04) + 0.05 * (x > 0) + 1.1 * (out - 0.33) ** 2
    chest = _soft(wall - out, 0.02) * _soft(y + 0.8, 0.03)

    heart_width = build.heart * (rng.uniform(1.55, 1.8) if "Cardiomegaly" in findings else 1)
    heart = _blob(
        x - 0.1 - 0.2 * (y - 0.3), y - build.diaphragm + 0.13, heart_width, 0.2 + heart_width / 2, 0.05
    )
    mediastinum = np.maximum(_soft(0.12 + 0.03 * y - out, 0.025), _blob(x - 0.11, y + 0.34, 0.1, 0.1, 0.15))
    air = chest * _soft(dome - y, 0.018) * (1 - 0.9 * heart) * (1 - mediastinum)
    air *= _aerated(findings, x, y, build, rng)

    trunk = build.width + 0.1 + 0.1 * build.fat + 0.25 * _soft(-0.4 - y, 0.09)
    arms = 0.7 * _soft(0.16 - np.abs(out - build.width - 0.42 - 0.25 * y), 0.04)
    body = np.maximum(_soft(trunk - out, 0.05), arms)
    body *= np.maximum(_soft(y + 0.9 - 0.22 * out, 0.035), _soft(0.27 - out, 0.04))  # shoulders and neck
    density = body * (0.42 + 0.1 * build.fat + 0.2 * _soft(build.width - out, 0.12) + 0.1 * y)
    density -= air * (0.44 + 0.08 * y - _vessels(out, y, rng))
    density += build.breasts * _blob(out - 0.5, y - 0.2, 0.33, 0.3, 0.06) * _soft(y - 0.15, 0.12)
    density -= 0.16 * _soft(0.03 - out, 0.012) * _soft(-0.28 - y, 0.05)  # trachea
    density -= rng.uniform(0, 0.25) * _blob(
        x - 0.36, y - build.diaphragm - 0.2, 0.14, 0.07, 0.2
    )  # stomach gas
    density += _bones(out, y, wall, build) * body
    return _exposed(density, x, y, rng)


def _soft(distance: np.ndarray, softness: float) -> np.ndarray:
    """1 where the distance is positive and 0 where it is negative, with a blurred edge."""
    return 0.5 + 0.5 * np.tanh(distance * (0.8 / softness))


def _blob(x: np.ndarray, y: np.ndarray, width: float, height: float, softness: float) -> np.ndarray:
    return _soft(1 - np.sqrt((x / width) ** 2 + (y / height) ** 2), softness)


def _texture(side: int, cells: int, rng: np.random.Generator) -> np.ndarray:
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))


def _positioned(side: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The body coordinates of each pixel, for a patient who stands a little off centre and askew."""
    line = np.linspace(-1, 1, side, dtype=np.float32) * rng.uniform(0.85, 1.3)
    across, down = line[None] + rng.uniform(-0.2, 0.2), line[:, None] + rng.uniform(-0.2, 0.2)
    tilt = rng.uniform(-0.14, 0.14)
    return across + tilt * down + 0.012 * _texture(side, 4, rng), down - tilt * across


def _aerated(
    findings: Collection[str], x: np.ndarray, y: np.ndarray, build: Build, rng: np.random.Generator
) -> np.ndarray:
    """The share of the lungs' air that the findings leave."""
    left = np.ones_like(x)
    sides = rng.permutation([-1, 1]).tolist()
    if "Pleural Effusion" in findings:
        towards = x * rng.choice([-1, 1]).item()
        meniscus = build.diaphragm - rng.uniform(0.24, 0.36) - 0.22 * np.square(towards / build.width) ** 2
        left *= 1 - _soft(y - meniscus, 0.03) * (towards > 0)
    if "Consolidation" in findings:
        patch = _blob(x - sides[0] * 0.42, y - rng.uniform(-0.35, -0.1), 0.3, rng.uniform(0.26, 0.34), 0.2)
        left *= 1 - patch * np.clip(0.75 + 0.35 * _texture(len(x), 22, rng), 0, 1.2)
    if "Mass" in findings:
        radius = rng.uniform(0.11, 0.15)
        centre = sides[1] * build.width * rng.uniform(0.5, 0.62), rng.uniform(-0.4, -0.08)
        left -= 1.05 * _blob(x - centre[0], y - centre[1], radius, radius, 0.1) * left
    return left


def _vessels(out: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Streaks that fan out from each hilum and fade."""
    reach = np.hypot(out - 0.14, 0.7 * (y + 0.05))
    angle = np.arctan2(y + 0.05, out - 0.1) + 0.09 * _texture(len(y), 12, rng)
    streaks = np.sin(angle * rng.uniform(14, 20)) ** 2
    return np.exp(-reach / 0.2) * (0.16 + 0.16 * streaks) + 0.012 * _texture(len(y), 40, rng)


def _bones(out: np.ndarray, y: np.ndarray, wall: np.ndarray, build: Build) -> np.ndarray:
    cage = _soft(wall + 0.04 - out, 0.015) * _soft(y + 0.82, 0.03) * _soft(0.7 - y, 0.1)
    turn = 2 * np.pi / build.rib_spacing
    behind = _soft(np.cos((y - 0.9 * (out - 0.22) ** 2) * turn) - 0.3, 0.25)
    in_front = _soft(np.cos((y + 0.55 * out**1.5) * turn * 0.8) - 0.4, 0.3) * _soft(out - 0.35, 0.08)
    ribs = cage * (behind + 0.4 * in_front + 1.2 * _soft(out - wall + 0.02, 0.015))
    clavicles = (
        _soft(0.025 - np.abs(y + 0.55 + 0.25 * out), 0.01) * _soft(out - 0.09, 0.02) * _soft(0.8 - out, 0.05)
    )
    shoulders = _blob(out - build.width - 0.2, y + 0.52, 0.12, 0.14, 0.12)
    spine = _soft(0.075 - out, 0.015) * (0.8 + 0.25 * _soft(np.cos(y * turn * 1.3) + 0.6, 0.2))
    return build.rib_density * (ribs + 1.4 * clavicles + 1.5 * shoulders + 1.3 * spine)


def _exposed(density: np.ndarray, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each exposure has its own contrast, an uneven beam and quantum noise."""
    beam = 1 + rng.uniform(-0.2, 0.2) * x + rng.uniform(-0.2, 0.1) * y
    gain = rng.uniform(0.45, 1)
    picture = np.clip(density * beam, 0, 1) ** rng.uniform(0.6, 1.6) * gain
    noise = rng.standard_normal(density.shape, np.float32) * rng.uniform(0.004, 0.02)
    return np.clip(picture + rng.uniform(0, 1 - gain) * 0.7 + noise, 0, 1)
