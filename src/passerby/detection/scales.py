"""At which scales a frame is searched, and by which of the network's heads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from passerby.nets.heads import Band

TALLEST = 1.25  # times the frame's height
BANDS_A_LEVEL = 2  # whoever is larger is cheaper to find on the next level
INSIDE = 1.1  # a head is trusted from this factor inside its band


class Level(NamedTuple):
    zoom: float
    bands: tuple[Band, ...]
    least: float  # the sizes that it answers for, in the frame's pixels
    most: float
    dropped: float  # larger boxes are the next level's business


@dataclass(frozen=True)
class Ladder:
    """Sizes are in the network's own pixels."""

    entry: tuple[float, float] = (14, 36)  # the frame is resized to bring the least height into this range
    step: float = 2.3  # from one level to the next
    top: float = 140  # the largest person that a level answers for
    overshoot: float = 1.15  # and how much larger its boxes may be

    def __post_init__(self) -> None:
        if not (1 <= self.entry[0] <= self.entry[1] <= self.top and self.step > 1.05 and self.overshoot >= 1):
            raise ValueError("the ladder of scales is not sound")

    def zoom(self, low: float) -> float:
        """Of the finest level."""
        return min(max(low, self.entry[0]), self.entry[1]) / low

    def levels(self, bands: Sequence[Band], rows: int, columns: int, low: float, high: float) -> list[Level]:
        high = min(high, TALLEST * rows, 4 * columns)
        zoom, least = self.zoom(low), low
        levels: list[Level] = []
        while least < high or (not levels and low <= high):
            first = max(sum(band.least * INSIDE <= least * zoom for band in bands) - 1, 0)
            own = tuple(bands[first : first + BANDS_A_LEVEL])
            most = min(own[-1].most / INSIDE, self.top) / zoom
            wanted = (own[0], *(band for band in own[1:] if band.least < high * zoom))
            levels.append(
                Level(zoom, wanted, least, most, most * self.overshoot if most < high else math.inf)
            )
            zoom, least = zoom / self.step, most
        return levels
