"""The logarithm and exponential (eq. 3 and 4) of tridiagonal matrices on grids, without eigenvectors.

Finding those takes most of the time, and a different number of steps for each matrix. These forms take the
same steps in every lane, and give the same results to rounding.
"""

from typing import Any

import numpy as np

from passerby.simd.grids import zero_entry
from passerby.simd.jit import inline
from passerby.simd.lanes import absolute, any_lane, maximum, registers, sqrt, where
from passerby.simd.logarithm import log
from passerby.spd.lane_algebra import DIAGONAL, OFF_DIAGONAL, SPARE, multiply
from passerby.spd.quadrature import NODES_AT_ONCE

# More rows of the bands: for each node in hand, the multipliers and reciprocal pivots of an LDL' factoring.
_MULTIPLIERS = SPARE + 1
_RECIPROCALS = _MULTIPLIERS + NODES_AT_ONCE
BAND_ROWS = _RECIPROCALS + NODES_AT_ONCE

_LONGEST_EXPONENT = 64.0


@inline
def tridiagonal_log(
    bands: Any, scale: Any, reaches: Any, nodes: Any, result: Any, size: int
) -> tuple[Any, Any]:
    """The lower triangle of the log of `scale` times `bands`, as a sum of inverses that each cost size^2.

    Returns bounds on the eigenvalues. The lower one is 0 if there is no logarithm, or no rule reaches.
    """
    low, high = _least_eigenvalue_bound(bands, size), _spectral_radius_bound(bands, size)
    low = where(low * reaches[len(reaches) - 1] >= high, low, 0.0)
    condition, rule = where(low > 0.0, high / low, 1.0), 0
    while rule < len(reaches) - 1 and any_lane(condition > reaches[rule]):
        rule += 1

    centre = sqrt(low) * sqrt(high)
    constant = log(centre * scale)
    for node in range(NODES_AT_ONCE * (rule + 1)):
        constant = constant + nodes[rule, node, 1]
    _rescale(bands, 1.0 / centre, result, constant, size)
    for group in range(rule + 1):
        _subtract_inverses(bands, nodes, rule, group * NODES_AT_ONCE, result, size)
    return low * scale, high * scale


@inline
def _subtract_inverses(bands: Any, nodes: Any, rule: int, first: int, result: Any, size: int) -> None:
    """result -= weight (1 + shift) (T + shift)^-1, for a few nodes together so that their waits overlap."""
    zero = zero_entry(bands)
    carried, entries = registers(zero, NODES_AT_ONCE), registers(zero, NODES_AT_ONCE)
    for n in range(NODES_AT_ONCE):
        carried[n] = zero
    for i in range(size):
        coupling = bands[OFF_DIAGONAL, i]
        for n in range(NODES_AT_ONCE):
            shift, weight = nodes[rule, first + n, 0], nodes[rule, first + n, 1]
            reciprocal = 1.0 / (bands[DIAGONAL, i] + shift + carried[n])
            bands[_RECIPROCALS + n, i] = reciprocal * (weight * shift + weight)
            bands[_MULTIPLIERS + n, i] = multiplier = (zero - coupling) * reciprocal
            carried[n] = multiplier * coupling
    # Each entry of an inverse is its neighbour nearer the diagonal, times a multiplier.
    for i in range(size - 1, -1, -1):
        total = result[i, i]
        for n in range(NODES_AT_ONCE):
            multiplier = bands[_MULTIPLIERS + n, i]
            entries[n] = carried[n] = bands[_RECIPROCALS + n, i] + multiplier * multiplier * carried[n]
            total = total - entries[n]
        result[i, i] = total
        for j in range(i - 1, -1, -1):
            total = result[i, j]
            for n in range(NODES_AT_ONCE):
                entries[n] = entries[n] * bands[_MULTIPLIERS + n, j]
                total = total - entries[n]
            result[i, j] = total


@inline
def tridiagonal_exp(bands: Any, scale: Any, spare: Any, result: Any, size: int, epsilon: float) -> Any:
    """The lower triangle of the exp of `scale` times `bands`: Taylor's series on a fraction, squared back up.

    Returns the factor by which rounding errors grew, which is infinite where the matrix is too long.
    """
    zero, length = zero_entry(bands), _spectral_radius_bound(bands, size) * scale
    fraction, squarings = 1.0, 0
    while any_lane((length * fraction > 1.0) & (length <= _LONGEST_EXPONENT)):
        fraction, squarings = fraction / 2, squarings + 1
    _rescale(bands, scale * fraction, result, zero + 1.0, size)

    degree = 10 if epsilon > 1e-10 else 17  # where 1 / (degree + 1)! falls below epsilon
    for power in range(degree, 0, -1):
        # Horner's rule, R = I + RT / power. The band of R widens by one each time.
        share = zero + 1 / power
        for i in range(size):
            start, from_left = max(0, i - (degree - power + 1)), zero
            for j in range(start, i + 1):
                here, coupling = result[i, j], bands[OFF_DIAGONAL, j]
                right = result[i, j + 1] if j < i else result[min(i + 1, size - 1), i]
                result[i, j] = (from_left + here * bands[DIAGONAL, j] + right * coupling) * share
                from_left = here * coupling
            result[i, i] = result[i, i] + 1.0
    for _ in range(squarings):
        for i in range(size):
            for j in range(i + 1):
                spare[i, j] = spare[j, i] = result[i, j]
        multiply(spare, spare, result, size, True)
    return where(length <= _LONGEST_EXPONENT, zero + 1 / fraction, np.inf)


@inline
def _rescale(bands: Any, factor: Any, result: Any, constant: Any, size: int) -> None:
    """Multiply `bands` by `factor`, and start the lower triangle of `result` as `constant` times I."""
    for i in range(size):
        bands[DIAGONAL, i] = bands[DIAGONAL, i] * factor
        bands[OFF_DIAGONAL, i] = bands[OFF_DIAGONAL, i] * factor
        for j in range(i):
            result[i, j] = zero_entry(result)
        result[i, i] = constant


@inline
def _spectral_radius_bound(bands: Any, size: int) -> Any:
    """The greatest row sum of |T|."""
    greatest = above = zero_entry(bands)
    for i in range(size):
        below = absolute(bands[OFF_DIAGONAL, i])
        greatest, above = maximum(greatest, absolute(bands[DIAGONAL, i]) + above + below), below
    return greatest


@inline
def _least_eigenvalue_bound(bands: Any, size: int) -> Any:
    """One over the greatest row sum of |T^-1|, or 0 if T is not positive definite.

    The row sums solve T x = 1 once T's couplings are made negative.
    """
    above = multiplier = carried = row_sum = greatest = zero_entry(bands)
    positive = above + 1.0
    for i in range(size):
        below = absolute(bands[OFF_DIAGONAL, i])
        pivot, carried = bands[DIAGONAL, i] - multiplier * above, multiplier * carried + 1.0
        positive, reciprocal = where(pivot > 0.0, positive, 0.0), 1.0 / pivot
        multiplier, above = below * reciprocal, below
        bands[_MULTIPLIERS, i], bands[SPARE, i] = multiplier, carried * reciprocal
    for i in range(size - 1, -1, -1):
        row_sum = bands[SPARE, i] + bands[_MULTIPLIERS, i] * row_sum
        greatest = maximum(greatest, row_sum)
    return positive / greatest
