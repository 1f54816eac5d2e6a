"""The operators of the DICOM grey pipeline (PS3.3 C.11), as functions of an array of values."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rescale:
    slope: float = 1
    intercept: float = 0

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values * self.slope + self.intercept


@dataclass(frozen=True)
class Window:
    """C.11.2.1.2 and C.11.2.1.3, with an output from 0 to 1."""

    center: float
    width: float
    function: str = "LINEAR"

    @classmethod
    def between(cls, black: float, white: float) -> Window:
        return cls((black + white) / 2, white - black, "LINEAR_EXACT")

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.function == "SIGMOID":  # the standard's formula, in a form that cannot overflow
            return (1 + np.tanh(2 * (values - self.center) / self.width)) / 2
        center, width = self.center, self.width
        if self.function != "LINEAR_EXACT":
            center, width = center - 0.5, width - 1
        if width == 0:
            return (values > center).astype(float)
        return np.clip((values - center) / width + 0.5, 0, 1)


@dataclass(frozen=True)
class Stretch:
    """Stands in for a window where a file has none that shows anything."""

    black: float
    white: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.clip((values - self.black) / (self.white - self.black), 0, 1)


@dataclass(frozen=True, eq=False)
class Lut:
    """Inputs beyond either end take that end's entry."""

    first: int
    entries: np.ndarray
    bits: int = 16

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.first + np.arange(len(self.entries)), self.entries)

    def unit(self) -> Lut:
        """Scaled to 0..1. Entries that overflow the declared range, or fit in a quarter of it, win."""
        used = int(self.entries.max()).bit_length()
        bits = self.bits if used <= self.bits <= used + 1 else used
        return Lut(self.first, self.entries / (2 ** max(8, bits) - 1))


@dataclass(frozen=True)
class Display:
    """How a file asks to be shown."""

    modality: Rescale | Lut = Rescale()
    voi: tuple[Lut | Window, ...] = ()  # alternatives, best first
    presentation: Lut | None = None
    inverse: bool = False
    padding: tuple[float, float] | None = None  # lowest and highest stored value that is not picture

    def polarised(self, greys: np.ndarray) -> np.ndarray:
        """Presentation LUT and photometric correction: afterwards 0 is black."""
        if lut := self.presentation:
            greys = lut(lut.first + greys * (len(lut.entries) - 1))
        return 1 - greys if self.inverse else greys


AS_STORED = Display(voi=(Window.between(0, 255),))
