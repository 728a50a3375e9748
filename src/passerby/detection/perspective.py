"""The heights that people have at each row of a known camera."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags
from passerby.detection.areas import Areas, size_steps


@dataclass(frozen=True)
class Perspective:
    """How tall people are in one camera's frames. Heights and rows are shares of the frame's height."""

    slope: float
    intercept: float  # height = intercept + slope * the row of the person's centre
    tolerance: float  # people are between this factor shorter and taller
    frame_aspect: float  # frames of another shape are from another camera, and are searched whole

    def applies(self, rows: int, columns: int) -> bool:
        return abs(columns / rows / self.frame_aspect - 1) < 0.02

    @lru_cache(maxsize=16)  # noqa: B019 (small, and asked the same of every frame)
    def areas(self, rows: int, columns: int, low: float, high: float) -> Areas:
        least, most = size_steps(rows, low, high)
        expected = self.intercept * rows + self.slope * np.arange(rows)
        fitting = (least[:, None] <= expected * self.tolerance) & (most[:, None] >= expected / self.tolerance)
        bounds = np.tile([0.0, 0.0, columns, rows], (len(least), 1))
        bounds[:, 1], bounds[:, 3] = fitting.argmax(axis=1), rows - fitting[:, ::-1].argmax(axis=1)
        kept = fitting.any(axis=1)
        return Areas(bounds[kept], least[kept], most[kept])

    def fits(self, people: Boxes, rows: int) -> Flags:
        expected, sizes = (
            self.intercept * rows + self.slope * boxes.centres(people)[:, 1],
            boxes.sizes(people),
        )
        return (sizes <= expected * self.tolerance) & (sizes >= expected / self.tolerance)
