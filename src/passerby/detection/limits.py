"""Narrowing the search to zones, and to the heights that people have at each row of a known camera."""

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags
from passerby.detection.model import Perspective
from passerby.detection.proposal import LEVEL_STEP, Areas, level_heights


def _bands(rows: int, columns: int, low: float, high: float) -> Areas:
    """The whole frame once for each pyramid level, to be narrowed level by level."""
    heights = level_heights(rows, columns, low, high)
    return np.c_[np.tile([0, 0, columns, rows], (len(heights), 1)), heights, heights]


def within_mask(mask: Flags, low: float, high: float) -> Areas:
    """Where people's centres lie when their feet are in the mask's bounds."""
    rows, columns = mask.shape
    down, across = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    areas = _bands(rows, columns, low, high)
    heights = areas[:, 4:5]
    # Generous, so that a person in the zone gets the same box as without it.
    areas[:, :4] = [across[0], down[0], across[-1], down[-1]] + heights * [-0.5, -1.1, 0.5, 0.1]
    if down[-1] == rows - 1:  # feet below the frame count as on its edge
        areas[:, 3] = rows
    return areas


def applies(perspective: Perspective, rows: int, columns: int) -> bool:
    return abs(columns / rows / perspective.frame_aspect - 1) < 0.02


def within_perspective(perspective: Perspective, rows: int, columns: int, low: float, high: float) -> Areas:
    areas = _bands(rows, columns, low, high)
    expected = perspective.intercept * rows + perspective.slope * np.arange(rows)
    reach = perspective.tolerance * LEVEL_STEP**0.5
    fitting = (areas[:, 4:5] <= expected * reach) & (areas[:, 4:5] >= expected / reach)
    areas[:, 1], areas[:, 3] = fitting.argmax(axis=1), rows - fitting[:, ::-1].argmax(axis=1)
    return areas[fitting.any(axis=1)]


def fits_perspective(perspective: Perspective, people: Boxes, rows: int) -> Flags:
    expected = perspective.intercept * rows + perspective.slope * boxes.centres(people)[:, 1]
    heights = boxes.heights(people)
    return (heights <= expected * perspective.tolerance) & (heights >= expected / perspective.tolerance)


def shared(first: Areas, second: Areas) -> Areas:
    """What lies in both."""
    lower, upper = [0, 1, 4], [2, 3, 5]
    both = np.empty((len(first), len(second), 6))
    both[..., lower] = np.maximum(first[:, None, lower], second[:, lower])
    both[..., upper] = np.minimum(first[:, None, upper], second[:, upper])
    return both[(both[..., lower] <= both[..., upper]).all(axis=2)]
