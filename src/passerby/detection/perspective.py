"""The heights that people have at each row of a known camera."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags
from passerby.detection.areas import Areas, size_steps

TOLERANCE = 1.5  # a child is about this much shorter than the adults around them
LEAST_SLOPE, UPRIGHT = 0.02, 0.65  # the latter is a width : height
MOST_FITTED = 1000
INSET = np.array([0.45, -0.45])  # of their size
REACH = 1.25  # a level finds people this factor outside the sizes that it answers for


@dataclass(frozen=True)
class Perspective:
    """How tall people are in one camera's frames. Heights and rows are shares of the frame's height."""

    slope: float
    intercept: float  # height = intercept + slope * the row of the person's centre
    tolerance: float  # people are between this factor shorter and taller
    frame_aspect: float  # frames of another shape are from another camera, and are searched whole

    @classmethod
    def fitted(cls, people: Boxes, rows: int, columns: int) -> Perspective | None:
        """Over flat ground, height is linear in the row. None where the people do not show such a line."""
        from scipy.stats import siegelslopes

        people = people[(people[:, 1] > 1) & (people[:, 3] < rows - 1)]
        people = people[:: len(people) // MOST_FITTED + 1]
        middles, heights = boxes.centres(people)[:, 1] / rows, boxes.sizes(people) / rows
        if len(people) < 20 or np.ptp(np.quantile(middles, [0.05, 0.95])) < np.median(heights) / 2:
            return None
        slope, intercept = siegelslopes(heights, middles)
        # Under a camera that looks straight down, one person's path can follow a line by chance.
        if slope < LEAST_SLOPE or np.median(boxes.widths(people) / boxes.heights(people)) > UPRIGHT:
            return None
        perspective = cls(float(slope), float(intercept), TOLERANCE, columns / rows)
        explained = replace(perspective, tolerance=1.25).fits(people, rows).mean()
        return perspective if explained >= 0.9 else None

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

    def narrowed(self, patches: Areas, rows: int) -> Areas:
        """The same patches, each for the sizes that people have there."""
        # A patch holds whole people, so their centres lie well inside its top and bottom.
        expected = (self.intercept * rows + self.slope * patches.boxes[:, 1::2]) * (1 + self.slope * INSET)
        slack = self.tolerance / REACH
        least = np.maximum(patches.least, expected.min(axis=1) / slack)
        most = np.minimum(patches.most, expected.max(axis=1) * slack)
        kept = least <= most * REACH
        return Areas(patches.boxes[kept], least[kept], np.maximum(most, least)[kept], self_contained=True)

    def fits(self, people: Boxes, rows: int) -> Flags:
        expected, sizes = (
            self.intercept * rows + self.slope * boxes.centres(people)[:, 1],
            boxes.sizes(people),
        )
        is_cut = (people[:, 1] < 2) | (people[:, 3] > rows - 2)
        return (sizes <= expected * self.tolerance) & ((sizes >= expected / self.tolerance) | is_cut)
