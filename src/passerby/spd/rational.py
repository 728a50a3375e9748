"""A rational stand-in for the logarithm, and the tangent space that it gives at a pole."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import least_squares

from passerby.arrays import Floats
from passerby.spd.rational_kernels import COLUMNS, PACKED, ROWS, resolvent_sums

_ON_DIAGONAL = ROWS == COLUMNS
_ISOMETRIC = np.where(_ON_DIAGONAL, 1, np.sqrt(2))  # an entry off the diagonal stands for two


@dataclass(frozen=True, eq=False)
class RationalLog:
    """log x = constant - sum(residues / (x + shifts)) within the fitted range. Beyond it, it levels off."""

    constant: float
    residues: Floats
    shifts: Floats

    def __call__(self, values: Floats) -> Floats:
        return self.constant - (self.residues / (values[..., None] + self.shifts)).sum(axis=-1)


@cache
def fit_logarithm(nodes: int, low: float, high: float) -> RationalLog:
    """The least-squares fit on low..high. Chebyshev spacing brings it near the minimax fit."""
    logs = np.log(low * high) / 2 + np.log(high / low) / 2 * np.polynomial.chebyshev.chebpts2(256)

    def solve(log_shifts: Floats) -> tuple[Floats, Floats]:
        # With the shifts held, the rest is linear. Each column is a sigmoid in log x, so all are of one size.
        design = np.column_stack([np.ones_like(logs), -1 / (1 + np.exp(logs[:, None] - log_shifts))])
        coefficients = np.linalg.lstsq(design, logs)[0]
        return coefficients, design @ coefficients - logs

    start = np.linspace(logs[0], logs[-1], 2 * nodes + 1)[1::2]
    log_shifts = least_squares(lambda trial: solve(trial)[1], start).x
    coefficients, shifts = solve(log_shifts)[0], np.exp(log_shifts)
    return RationalLog(coefficients[0], (coefficients[1:] * shifts).astype("f4"), shifts.astype("f4"))


class TangentSpace:
    """The tangent space at an 8x8 pole, under a rational logarithm.

    Models are fitted on `vectors` and scored through `fold`. Both use one map, so they agree on every
    input, however coarse the logarithm is.
    """

    def __init__(self, pole: Floats, logarithm: RationalLog) -> None:
        self.pole, self.logarithm = pole[ROWS, COLUMNS].astype(np.float32), logarithm
        values, axes = np.linalg.eigh(pole)
        root = (axes * np.sqrt(values)) @ axes.T
        # R -> root R root is linear, so it is one matrix on packed triangles.
        left, right = root[ROWS], root[COLUMNS]
        congruence = left[:, ROWS] * right[:, COLUMNS] + left[:, COLUMNS] * right[:, ROWS] * ~_ON_DIAGONAL
        self._congruence = (_ISOMETRIC[:, None] * congruence).astype(np.float32)

    def vectors(self, points: Floats, out: Floats | None = None) -> Floats:
        """Tangent vectors (36, n) of packed float32 points (36, n). n is a multiple of 16."""
        sums = np.empty((PACKED, points.shape[1]), np.float32)
        resolvent_sums(points, self.pole, self.logarithm.shifts, self.logarithm.residues, sums)
        vectors = np.matmul(self._congruence, sums, out=out)
        vectors[_ON_DIAGONAL] += np.float32(self.logarithm.constant)
        return vectors

    def fold(self, coefficients: Floats) -> tuple[Floats, float]:
        """A linear model of tangent vectors, as the weights that `tangent_term` takes and a constant."""
        return coefficients @ self._congruence, self.logarithm.constant * coefficients[_ON_DIAGONAL].sum()
