"""Which of an encoder's features a linear head reads: the means over some regions, at some depths."""

from dataclasses import dataclass

import torch
from torch import Tensor

Region = tuple[float, float, float, float]  # top, bottom, left and right, as shares of the side
WHOLE: Region = (0, 1, 0, 1)
CENTRE: Region = (0.25, 0.75, 0.25, 0.75)
UPPER: Region = (0, 0.5, 0, 1)


def _shares(maps: Tensor, axis: int, start: float, end: float) -> Tensor:
    edges = torch.arange(maps.shape[axis] + 1, device=maps.device) / maps.shape[axis]
    inside = edges.clamp(float(start), float(end))  # the ONNX exporter fails on one int and one float
    return (inside[1:] - inside[:-1]) / (end - start)


@dataclass(frozen=True)
class Pooling:
    depths: int = 1
    regions: tuple[Region, ...] = (WHOLE,)

    def width(self, widths: list[int]) -> int:
        return sum(widths[-self.depths :]) * len(self.regions)

    def masks(self, maps: Tensor) -> Tensor:
        """[regions, rows, columns]: how much of each region a cell of the maps covers."""
        return torch.stack(
            [
                _shares(maps, 2, *region[:2])[:, None] * _shares(maps, 3, *region[2:])
                for region in self.regions
            ]
        )

    def __call__(self, maps: list[Tensor]) -> Tensor:
        """[n, width], ordered by depth, then region, then channel."""
        if self.regions == (WHOLE,):
            return torch.cat([each.mean((2, 3), dtype=torch.float32) for each in maps[-self.depths :]], dim=1)
        with torch.autocast(maps[0].device.type, enabled=False):
            means = [
                self.masks(each).flatten(1) @ each.float().flatten(2).mT for each in maps[-self.depths :]
            ]
        return torch.cat([mean.flatten(1) for mean in means], dim=1)

    def means(self, features: Tensor, widths: list[int]) -> list[Tensor]:
        """The part of `features` that is each depth's mean over the whole picture."""
        depths = features.split([width * len(self.regions) for width in widths[-self.depths :]], dim=1)
        return [depth.chunk(len(self.regions), dim=1)[self.regions.index(WHOLE)] for depth in depths]


FOR_BLOCKS = Pooling(1, (WHOLE, CENTRE))
FOR_FROZEN = Pooling(3, (WHOLE, CENTRE, UPPER))
