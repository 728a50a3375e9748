"""The iteration towards Karcher means (eq. 7), for `karcher_mean` and k-means alike."""

from typing import Any

import numpy as np

from passerby.arrays import Floats
from passerby.spd.poles import Poles

_LEAST_STEP = 0.02
_PATIENCE = 3


class Descent:
    """Poles that each move along the mean of their points' tangent vectors.

    Eq. 7 always takes the whole mean, which overshoots and then diverges when the points lie far apart.
    Barzilai and Borwein's step length, from how the last move changed the mean, converges, and sooner.
    """

    def __init__(self, poles: Poles, tolerance: float, dtype: np.dtype[Any]) -> None:
        self.poles = poles
        epsilon = float(np.finfo(dtype).eps)
        self._tolerance = max(tolerance, 16 * poles.frames.shape[-1] * epsilon)
        self._noise = 1e-4 if dtype == np.float32 else 1e-6  # the most that rounding can leave of a mean
        self._last: tuple[Floats, Floats] | None = None
        self._shortest, self._stalls = np.inf, 0

    def advance(self, directions: Floats) -> Floats:
        """Move each pole along its row of `directions`. Returns how far each went."""
        moves = directions = directions.astype(np.float64)
        if self._last:
            last_directions, last_moves = self._last
            change = last_directions - directions
            progress, squared = np.vecdot(last_moves, change), np.vecdot(change, change)
            steps = np.divide(progress, squared, out=np.ones(len(change)), where=progress > 0)
            moves = np.clip(steps, _LEAST_STEP, 1)[:, None] * directions
        self._last = directions, moves
        self.poles = self.poles.moved(moves)
        return np.sqrt(np.vecdot(moves, moves))

    def has_settled(self, directions: Floats) -> bool:
        """Whether the poles are within the tolerance of their means, or only rounding still moves them."""
        # Curvature is never positive here, so a direction's length bounds the distance left.
        length = float(np.vecdot(directions, directions).max()) ** 0.5
        self._stalls = self._stalls + 1 if self._shortest <= length < self._noise else 0
        self._shortest = min(self._shortest, length)
        return length <= self._tolerance or self._stalls >= _PATIENCE
