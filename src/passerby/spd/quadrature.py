"""Rules that give the logarithm to full precision as a short sum of fractions.

With y = (x - 1) / (x + 1), log x is the integral of y / (1 - ty) over t in -1..1. A Gauss rule for it with
n nodes can be made exact at 2n chosen values of x, and then converges at nearly the best rational rate.
"""

from functools import cache
from typing import Any

import numpy as np

from passerby.arrays import Floats

NODES_AT_ONCE = 3
# Past these condition numbers, rounding alone would cost more than 1e-4 in float32 and 1e-9 in float64.
MAX_CONDITION = {np.dtype(np.float32): 5e2, np.dtype(np.float64): 2e6}
_ERROR = {np.dtype(np.float32): 3e-6, np.dtype(np.float64): 1e-14}


@cache
def log_rules(dtype: np.dtype[Any]) -> tuple[Floats, Floats]:
    """Rules of 3, 6, 9... nodes: each one's reach, and a table (rule, node, 2) of their shifts and weights.

    log x = sum(weight * (x - 1) / (x + shift)) for x from 1 / sqrt(reach) to sqrt(reach).
    """
    error, widest = _ERROR[dtype], MAX_CONDITION[dtype]
    growth = np.exp(NODES_AT_ONCE * 19 / np.log(4 / error))  # the best rate would have 2 pi^2 for 19
    reaches = growth ** np.arange(1, 1 + np.ceil(np.log(16 * widest) / np.log(growth))) / 16
    nodes = np.zeros((len(reaches), NODES_AT_ONCE * len(reaches), 2))
    for rule, reach in enumerate(reaches):
        count = NODES_AT_ONCE * (rule + 1)
        nodes[rule, :count] = _gauss_rule(count, max(reach, 1.0))
    return reaches.astype(dtype), nodes.astype(dtype)


def _gauss_rule(count: int, reach: float) -> Floats:
    exact_at = np.tanh(np.log(reach) / 4 * np.polynomial.chebyshev.chebpts1(2 * count))  # as values of y

    def denominator(t: Floats) -> Floats:
        return np.prod(1 - np.outer(t, exact_at), axis=1)

    # The polynomials orthonormal under dt / denominator(t), by Stieltjes's recurrence on a tanh grid.
    step = 1 / 8
    half_logs = np.arange(-200, 201) * step
    t = np.tanh(half_logs)
    masses = step / np.cosh(half_logs) ** 2 / denominator(t)
    couplings, first = np.zeros(count), masses.sum() ** -0.5
    before, current = np.zeros_like(t), np.full_like(t, first)
    for k in range(1, count):
        following = t * current - couplings[k - 1] * before
        couplings[k] = np.sqrt(masses @ following**2)
        before, current = current, following / couplings[k]

    roots = np.linalg.eigvalsh(np.diag(couplings[1:], -1))
    values = [np.zeros(count), np.full(count, first)]
    for k in range(1, count):
        values.append((roots * values[-1] - couplings[k - 1] * values[-2]) / couplings[k])
    weights = denominator(roots) / np.square(values).sum(axis=0)
    return np.column_stack([(1 + roots) / (1 - roots), weights / (1 - roots)])
