"""Where in a frame to search, and for people of what size."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from passerby.arrays import Boxes, Flags, Floats
from passerby.detection.scales import TALLEST

STEP = 2 ** (1 / 3)


def size_steps(rows: int, low: float, high: float) -> tuple[Floats, Floats]:
    """A range of sizes cut into narrow ones: the least and the most of each."""
    count = max(math.ceil(math.log(min(high, TALLEST * rows) / low, STEP)), 1)
    edges = low * STEP ** np.arange(count + 1)
    return edges[:-1], edges[1:]


@dataclass(frozen=True)
class Areas:
    boxes: Boxes  # that hold people's centres
    least: Floats  # the sizes that they may have there
    most: Floats
    # The boxes hold whole people, so the network may go without the wider view that it would otherwise have.
    self_contained: bool = False

    @classmethod
    def whole_frame(cls, rows: int, columns: int, low: float, high: float) -> Areas:
        return cls(np.array([[0, 0, columns, rows]], float), np.array([low], float), np.array([high], float))

    @classmethod
    def standing_in(cls, mask: Flags, low: float, high: float) -> Areas:
        """Where people's centres lie when their feet are in the mask's bounds."""
        down, across = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        least, most = size_steps(len(mask), low, high)
        # Generous, so that a person in the zone gets the same box as without it.
        return cls(
            [across[0], down[0], across[-1], down[-1]] + most[:, None] * [-0.5, -1, 0.5, 0.3], least, most
        )

    def __len__(self) -> int:
        return len(self.boxes)

    def __and__(self, other: Areas) -> Areas:
        """What lies in both."""
        near = np.maximum(self.boxes[:, None, :2], other.boxes[:, :2])
        far = np.minimum(self.boxes[:, None, 2:], other.boxes[:, 2:])
        least, most = np.maximum.outer(self.least, other.least), np.minimum.outer(self.most, other.most)
        kept = (near <= far).all(axis=2) & (least <= most)
        return Areas(np.hstack([near[kept], far[kept]]), least[kept], most[kept], self.self_contained)
