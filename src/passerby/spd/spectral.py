"""Logarithms and exponentials of whitened matrices (eq. 3 and 4), each by the fastest way that is accurate.

Every way estimates how much it amplified rounding errors, matrix by matrix, and hands on those that it
cannot vouch for: float32 lanes, float64 lanes, then LAPACK. Bad input thus always reaches the last way,
which names it.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

from passerby.arrays import Flags, Floats, Integers
from passerby.simd.grids import ENTRY_BYTES
from passerby.spd import lane_kernel
from passerby.spd.lane_kernel import DISTANCE, EXP_MAP, TANGENT_VECTOR
from passerby.spd.matrices import SINGULARITY, Stack
from passerby.spd.poles import Poles, triangle

# Errors of 1e-4 in float32 and 1e-9 in float64.
_MAX_AMPLIFICATION = {np.dtype(np.float32): 5e2, np.dtype(np.float64): 2e6}
_MAX_SINGULAR_VALUE_RATIO = 1e12
_MAX_LANE_SIZE = 128
_WORK_PER_THREAD = 2_000_000  # matrices times size cubed: half a millisecond or more


def spectral_map(
    job: int, stack: Stack, rows: Integers, poles: Poles, pole_rows: Integers, dtype: np.dtype[Any]
) -> Floats:
    """One flat result of a `lane_kernel` job for each matrix in `rows`, at the pole in `pole_rows`."""
    if not _suits_lanes(stack.size, len(rows), dtype):
        return _by_lapack(job, stack, rows, poles, pole_rows, dtype, try_eigh=True)
    results, doubtful = _in_lanes(job, stack, rows, poles, pole_rows, dtype)
    pending = np.flatnonzero(doubtful)
    if len(pending) and dtype == np.float32:
        precise, doubtful = _in_lanes(
            job, stack, rows[pending], poles, pole_rows[pending], np.dtype(np.float64)
        )
        results[pending], in_range = _narrowed(job, precise, dtype)
        pending = pending[doubtful | ~in_range]
    if len(pending):
        results[pending] = _by_lapack(
            job, stack, rows[pending], poles, pole_rows[pending], dtype, try_eigh=False
        )
    return results


def _suits_lanes(size: int, count: int, dtype: np.dtype[Any]) -> bool:
    """A block takes as long with one lane in use as with all, so a few large matrices go to LAPACK."""
    return size <= 16 or (size <= _MAX_LANE_SIZE and count >= size / 10)


def _result_length(job: int, size: int) -> int:
    return 1 if job == DISTANCE else size * (size + 1) // 2 if job == TANGENT_VECTOR else size * size


def _trusted(amplifications: Floats, stack: Stack) -> Flags:
    # A matrix that is singular in its own precision must not pass for having been worked on in a higher one.
    singular = 1 / (SINGULARITY * stack.size * float(np.finfo(stack.dtype).eps))
    return amplifications < min(_MAX_AMPLIFICATION[amplifications.dtype], singular)


def _table(matrices: Floats, dtype: np.dtype[Any]) -> Floats:
    table = np.ascontiguousarray(matrices, dtype).reshape(-1, matrices.shape[-1] ** 2)
    table.flags.writeable = False  # or read-only input would compile a second kernel
    return table


@np.errstate(over="ignore")
def _in_lanes(
    job: int, stack: Stack, rows: Integers, poles: Poles, pole_rows: Integers, dtype: np.dtype[Any]
) -> tuple[Floats, Flags]:
    """The results, and which of them are in doubt."""
    size, count, matrices = stack.size, len(rows), stack.matrices
    if dtype != stack.dtype and count < len(stack):
        matrices, rows = matrices[rows], np.arange(count)
    table, whiteners = _table(matrices, dtype), _table(poles.whiteners, dtype)
    frames = whiteners if job in (DISTANCE, TANGENT_VECTOR) else _table(poles.frames, dtype)
    results, amplifications = np.empty((count, _result_length(job, size)), dtype), np.empty((count, 1), dtype)

    def work_on(part: slice) -> None:
        inputs = table, rows[part], whiteners, frames, pole_rows[part]
        memory = lane_kernel.workspace(size, dtype)
        lane_kernel.evaluate(job, size, *inputs, results[part], amplifications[part], memory)

    threads = min(numba.config.NUMBA_NUM_THREADS, count * size**3 // _WORK_PER_THREAD)
    if threads > 1:
        # Parts are whole blocks, so that results do not depend on the number of threads.
        width = ENTRY_BYTES // dtype.itemsize
        share = -(-count // (threads * width)) * width
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work_on, (slice(first, first + share) for first in range(0, count, share))))
    else:
        work_on(slice(None))
    return results, ~_trusted(amplifications[:, 0], stack)


@np.errstate(all="ignore")
def _by_lapack(
    job: int,
    stack: Stack,
    rows: Integers,
    poles: Poles,
    pole_rows: Integers,
    dtype: np.dtype[Any],
    *,
    try_eigh: bool,
) -> Floats:
    whiteners = poles.whiteners[pole_rows] if len(poles.whiteners) > 1 else poles.whiteners
    if job == EXP_MAP:
        whitened = whiteners @ stack.symmetric(rows) @ whiteners.mT
        values, vectors = np.linalg.eigh(np.nan_to_num(whitened, copy=False, nan=np.inf))
    else:
        values, vectors = (try_eigh and _logs_by_eigh(job, stack, rows, whiteners)) or _logs_by_svd(
            job, stack, rows, whiteners
        )
    if job == DISTANCE:
        results = np.linalg.norm(values, axis=1, keepdims=True)
    elif job == TANGENT_VECTOR:
        upper_rows, upper_columns, scales = triangle(stack.size)
        results = ((vectors * values[:, None]) @ vectors.mT)[:, upper_rows, upper_columns] * scales
    else:
        vectors = poles.frames[pole_rows] @ vectors
        if job == EXP_MAP:
            vectors *= np.exp(values / 2)[:, None]
            results = vectors @ vectors.mT
        else:
            results = (vectors * (values[:, None] / 2)) @ vectors.mT
            results = results + results.mT
    results, in_range = _narrowed(job, results.reshape(len(rows), _result_length(job, stack.size)), dtype)
    if not in_range.all():
        remedy = "shorten it" if job == EXP_MAP else "scale it and the pole down"
        stack.refuse(rows[in_range.argmin()], f"maps to a matrix beyond the range of {dtype}: {remedy}")
    return results


def _logs_by_eigh(job: int, stack: Stack, rows: Integers, whiteners: Floats) -> tuple[Floats, Any] | None:
    """The whitened matrices' log eigenvalues and their eigenvectors, unless any is in doubt."""
    matrices = stack.symmetric(rows)
    noise = (np.square(whiteners) @ matrices.diagonal(0, 1, 2)[..., None]).max(axis=(1, 2))
    if not ((noise > 1e-290) & (noise < 1e290)).all():
        return None
    whitened = np.nan_to_num(whiteners @ matrices @ whiteners.mT, copy=False)
    values, vectors = (np.linalg.eigvalsh(whitened), None) if job == DISTANCE else np.linalg.eigh(whitened)
    amplifications = np.maximum(noise, values[:, -1]) / np.maximum(values[:, 0], 0)
    return (np.log(values), vectors) if _trusted(amplifications, stack).all() else None


def _logs_by_svd(job: int, stack: Stack, rows: Integers, whiteners: Floats) -> tuple[Floats, Any]:
    """The same from the SVD of WL, where X = LL'. That has only the root of the condition number of WXW'."""
    factors, _ = stack.factors(rows)
    factor_scales, whitener_scales = (abs(part).max(axis=(1, 2)) for part in (factors, whiteners))
    roots = (whiteners / whitener_scales[:, None, None]) @ (factors / factor_scales[:, None, None])
    vectors, values = (None, np.linalg.svdvals(roots)) if job == DISTANCE else np.linalg.svd(roots)[:2]
    resolved = values[:, -1] * _MAX_SINGULAR_VALUE_RATIO > values[:, 0]
    if not resolved.all():
        complaint = "has a condition number past 1e24 relative to its pole: give the features similar units"
        stack.refuse(rows[resolved.argmin()], complaint)
    return 2 * (np.log(values) + (np.log(factor_scales) + np.log(whitener_scales))[:, None]), vectors


@np.errstate(over="ignore")
def _narrowed(job: int, results: Floats, dtype: np.dtype[Any]) -> tuple[Floats, Flags]:
    """The results in `dtype`, and which of them it can hold."""
    results = results.astype(dtype, copy=False)
    in_range = np.isfinite(results).all(axis=1)
    if job == EXP_MAP:
        in_range &= (results[:, :: round(results.shape[1] ** 0.5) + 1] > 0).all(axis=1)
    return results, in_range
