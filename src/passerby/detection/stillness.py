"""The cheapest look at a frame: is it still the picture that it was?"""

import numpy as np

from passerby.arrays import Pixels
from passerby.detection.background import CHANGE
from passerby.resample import frozen
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import LANES, any_lane, load, maximum, minimum

BYTES = 4 * LANES
WIDEST_STEP = 8  # rows


@inline
def _apart(frame: Pixels, at: int, rows: Pixels, there: int) -> np.ndarray:
    new, old = load(frame, at, BYTES), load(rows, there, BYTES)
    return maximum(new, old) - minimum(new, old)


@kernel
def _differs(frame: Pixels, rows: Pixels, step: int) -> bool:
    """Noise changes lone pixels. A person also changes the one beside it, and the next watched row."""
    beside, pitch = frame.shape[2], frame.shape[1] * frame.shape[2]
    if len(rows) < 2 or pitch < BYTES + beside:
        return True
    for row in range(len(rows) - 1):
        for block in range(0, pitch - beside, BYTES):
            column = min(block, pitch - beside - BYTES)
            at, there = row * step * pitch + column, row * pitch + column
            change = _apart(frame, at, rows, there)
            if any_lane(change > CHANGE):
                change = minimum(change, _apart(frame, at + beside, rows, there + beside))
                if any_lane(minimum(change, _apart(frame, at + step * pitch, rows, there + pitch)) > CHANGE):
                    return True
    return False


class Glimpse:
    """Enough of a frame's rows to notice anyone `low` pixels tall coming, going or moving."""

    def __init__(self, frame: Pixels, low: float) -> None:
        self._shape, self._step = frame.shape, min(max(int(low / 4), 1), WIDEST_STEP)
        self._rows = frame[:: self._step].copy()

    def matches(self, frame: Pixels) -> bool:
        return frame.shape == self._shape and not _differs(frozen(frame), self._rows, self._step)
