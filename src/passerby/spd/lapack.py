"""Logarithms and exponentials by LAPACK, in float64: for large matrices, and as the last resort."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from passerby.arrays import Floats, Integers
from passerby.simd.grids import grid, zero_entry
from passerby.simd.jit import kernel
from passerby.simd.lanes import lane
from passerby.spd.lane_algebra import DIAGONAL, OFF_DIAGONAL, mirror
from passerby.spd.lane_kernel import DISTANCE, TANGENT_VECTOR
from passerby.spd.matrices import Stack
from passerby.spd.poles import Poles, triangle
from passerby.spd.quadrature import log_rules
from passerby.spd.tridiagonal import BAND_ROWS, tridiagonal_log

_MAX_SINGULAR_VALUE_RATIO = 1e12
_BLOCK = 16  # columns that LAPACK reflects at a time

# NumPy and SciPy each bring a BLAS whose threads spin while idle, so quick calls to both in turn fight for
# the cores. Smaller matrices start no threads, and larger ones repay them.
_CONTENDED_SIZES = range(64, 513)
_thread_pools, _limit_lock = cache(ThreadpoolController), threading.Lock()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    # The limit is the whole process's: overlapping callers would each put back the other's.
    with _limit_lock, _thread_pools().limit(limits=1, user_api="blas"):
        yield


def log_by_reduction(job: int, stack: Stack, rows: Integers, poles: Poles) -> tuple[Floats, Floats]:
    """The lanes' method, one matrix at a time: the results, and their amplification of rounding errors."""
    from scipy.linalg.lapack import dorgqr, dsytrd  # slow to import, and small matrices never need it

    matrices, size = stack.symmetric(rows), stack.size
    with _one_blas_thread() if size in _CONTENDED_SIZES else nullcontext():
        noises = (np.square(poles.whiteners) @ matrices.diagonal(0, 1, 2)[..., None]).max(axis=(1, 2))
        logs, amplifications = poles.whiteners @ matrices @ poles.whiteners.mT, np.full(len(rows), np.inf)
        for n, noise in enumerate(noises):
            reflections, diagonal, off_diagonal, factors, _ = dsytrd(logs[n].T, lower=1, lwork=_BLOCK * size)
            logs[n], low, high = _log_of_tridiagonal(diagonal, off_diagonal, *log_rules(logs.dtype))
            if low > 1e-290 and high < 1e290:
                amplifications[n] = np.maximum(noise, high) / low
            if job != DISTANCE:
                basis = dorgqr(reflections[1:, :-1], factors, lwork=_BLOCK * size)[
                    0
                ]  # all but the first axis
                logs[n, 1:] = basis @ logs[n, 1:]
                logs[n, :, 1:] = logs[n, :, 1:] @ basis.T
        return _from_logs(job, logs, poles), amplifications


def log_by_svd(job: int, stack: Stack, rows: Integers, poles: Poles) -> Floats:
    """From the SVD of WL, where X = LL'. That has only the root of the condition number of WXW'."""
    factors, whiteners = stack.factors(rows)[0], poles.whiteners
    factor_scales, whitener_scales = (abs(part).max(axis=(1, 2)) for part in (factors, whiteners))
    roots = (whiteners / whitener_scales[:, None, None]) @ (factors / factor_scales[:, None, None])
    vectors, values = (None, np.linalg.svdvals(roots)) if job == DISTANCE else np.linalg.svd(roots)[:2]
    resolved = values[:, -1] * _MAX_SINGULAR_VALUE_RATIO > values[:, 0]
    if not resolved.all():
        complaint = "has a condition number past 1e24 relative to its pole: give the features similar units"
        stack.refuse(rows[resolved.argmin()], complaint)
    logs = 2 * (np.log(values) + (np.log(factor_scales) + np.log(whitener_scales))[:, None])
    if vectors is None:
        return np.linalg.norm(logs, axis=1, keepdims=True)
    return _from_logs(job, (vectors * logs[:, None]) @ vectors.mT, poles)


def exp_by_eigh(stack: Stack, rows: Integers, poles: Poles) -> Floats:
    """Eq. 3, but not by the SVD that the paper names: that would lose the signs of the eigenvalues."""
    whitened = poles.whiteners @ stack.symmetric(rows) @ poles.whiteners.mT
    overflowed = ~np.isfinite(whitened).all(axis=(1, 2))
    whitened[overflowed] = 0
    values, vectors = np.linalg.eigh(whitened)
    values[overflowed] = np.inf
    roots = poles.frames @ vectors * np.exp(values / 2)[:, None]
    return (roots @ roots.mT).reshape(-1, stack.size**2)


def _from_logs(job: int, logs: Floats, poles: Poles) -> Floats:
    size = logs.shape[-1]
    flat = logs.reshape(-1, size * size)
    if job == DISTANCE:
        return np.sqrt(np.vecdot(flat, flat))[:, None]
    if job == TANGENT_VECTOR:
        places, scales = triangle(size)
        return flat.take(places, axis=1) * scales
    halves = poles.frames @ (logs / 2) @ poles.frames.mT
    return (halves + halves.mT).reshape(flat.shape)


@kernel
def _log_of_tridiagonal(
    diagonal: Any, off_diagonal: Any, reaches: Any, nodes: Any
) -> tuple[Any, float, float]:
    """`tridiagonal_log` in a single lane."""
    size = len(diagonal)
    memory = np.zeros((size + BAND_ROWS, size))
    for i in range(size):
        memory[size + DIAGONAL, i] = diagonal[i]
        memory[size + OFF_DIAGONAL, i] = off_diagonal[i] if i < size - 1 else 0.0
    result, bands = grid(memory, 0, size, 8), grid(memory, size * size, size, 8)
    low, high = tridiagonal_log(bands, zero_entry(bands) + 1.0, reaches, nodes, result, size)
    mirror(result, size)
    return memory[:size], lane(low, 0), lane(high, 0)
