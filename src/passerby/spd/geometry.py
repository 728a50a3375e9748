"""The affine-invariant geometry of SPD matrices: Sanin et al. (2012), eq. 1-7.

Matrices have shape (..., d, d), and the leading axes of two arguments broadcast. Results are float32 if all
the matrices are, and float64 otherwise. A matrix that is unfit raises `PasserbyError`, with its index.
"""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from passerby.arrays import Floats, Integers
from passerby.errors import PasserbyError
from passerby.spd.descent import Descent
from passerby.spd.lane_kernel import DISTANCE, EXP_MAP, LOG_MAP, TANGENT_VECTOR
from passerby.spd.matrices import Stack, checked_weights
from passerby.spd.poles import Poles
from passerby.spd.spectral import spectral_map


def exp_map(tangents: ArrayLike, pole: ArrayLike) -> Floats:
    """The points that the symmetric matrices `tangents` lead to from `pole`.

    Eq. 1: P^1/2 exp(P^-1/2 V P^-1/2) P^1/2.
    """
    return _pairwise(EXP_MAP, Stack.of("tangents", tangents), Stack.of("pole", pole))


def log_map(points: ArrayLike, pole: ArrayLike) -> Floats:
    """The symmetric matrices that lead from `pole` to `points`; the inverse of `exp_map`.

    Eq. 2: P^1/2 log(P^-1/2 X P^-1/2) P^1/2.
    """
    return _pairwise(LOG_MAP, Stack.of("points", points), Stack.of("pole", pole))


def distance(first: ArrayLike, second: ArrayLike) -> Floats:
    """The geodesic distances, of shape (...).

    The root of eq. 5: the Frobenius norm of log(X^-1/2 Y X^-1/2).
    """
    # Factoring a pole is the slower part, so the shorter stack plays that role.
    poles, points = sorted((Stack.of("second", second), Stack.of("first", first)), key=len)
    return _pairwise(DISTANCE, points, poles)[()]


def tangent_vectors(points: ArrayLike, pole: ArrayLike) -> Floats:
    """`points` in orthonormal coordinates of the tangent space at `pole`, of shape (..., d (d + 1) / 2).

    Each is the upper triangle of log(P^-1/2 X P^-1/2), row by row, times sqrt 2 off the diagonal. Its norm is
    the point's distance from the pole.
    """
    return _pairwise(TANGENT_VECTOR, Stack.of("points", points), Stack.of("pole", pole), Poles.symmetric)


def karcher_mean(
    points: ArrayLike, weights: ArrayLike | None = None, *, tolerance: float = 1e-8, max_iterations: int = 200
) -> Floats:
    """The matrix with the least weighted squared distance to `points` (..., n, d, d), of shape (..., d, d).

    Eq. 6 and 7. The result is within a distance of `tolerance` of the mean, or as near as rounding allows.
    """
    stack = Stack.of("points", points)
    if not stack.batch_shape or not len(stack):
        raise PasserbyError(
            f"points must be one or more matrices, of shape (..., n, d, d), not {stack.shape}"
        )
    count, size = stack.batch_shape[-1], stack.size
    shares = checked_weights("weights", weights, count)
    shares = (shares / shares.sum()).astype(stack.dtype)

    descent = Descent(_arithmetic_means(stack, shares), tolerance, stack.dtype)
    rows = np.arange(len(stack))
    sets = rows // count
    for _ in range(max_iterations):
        vectors = spectral_map(TANGENT_VECTOR, stack, rows, descent.poles, sets, stack.dtype)
        directions = shares @ vectors.reshape(-1, count, vectors.shape[1])
        descent.advance(directions)
        if descent.has_settled(directions):
            break
    else:
        warnings.warn(f"the mean was still moving after {max_iterations} iterations", RuntimeWarning, 2)
    return descent.poles.matrices().astype(stack.dtype).reshape(*stack.batch_shape[:-1], size, size)


def _arithmetic_means(stack: Stack, shares: Floats) -> Poles:
    with np.errstate(invalid="ignore"):
        means = shares.astype(np.float64) @ stack.matrices.reshape(-1, len(shares), stack.size**2)
    try:
        return Poles.triangular(Stack.of("the mean", means.reshape(-1, stack.size, stack.size)))
    except PasserbyError:
        stack.factors()  # names the point that spoilt the mean
        raise


def _pairwise(
    job: int, stack: Stack, poles: Stack, factor: Callable[[Stack], Poles] = Poles.triangular
) -> Floats:
    batch_shape, size = _broadcast_shape(stack, poles), stack.size
    rows, pole_rows = _rows(stack, batch_shape), _rows(poles, batch_shape)
    dtype = np.promote_types(stack.dtype, poles.dtype)
    results = spectral_map(job, stack, rows, factor(poles), pole_rows, dtype)
    shape = () if job == DISTANCE else results.shape[1:] if job == TANGENT_VECTOR else (size, size)
    return results.reshape(batch_shape + shape)


def _broadcast_shape(stack: Stack, poles: Stack) -> tuple[int, ...]:
    if stack.size == poles.size:
        if not poles.batch_shape:
            return stack.batch_shape
        with suppress(ValueError):
            return np.broadcast_shapes(stack.batch_shape, poles.batch_shape)
    raise PasserbyError(
        f"{stack.name} {stack.shape} and {poles.name} {poles.shape} must hold matrices of one size, "
        "with leading axes that broadcast"
    )


def _rows(stack: Stack, batch_shape: tuple[int, ...]) -> Integers:
    """For each place in the broadcast batch, the stack's row."""
    if len(stack) == 1:
        return np.zeros(math.prod(batch_shape), np.intp)
    rows = np.arange(len(stack))
    if stack.batch_shape == batch_shape:
        return rows
    return np.broadcast_to(rows.reshape(stack.batch_shape), batch_shape).flatten()
