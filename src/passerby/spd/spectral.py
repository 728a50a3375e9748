"""Logarithms and exponentials of whitened matrices (eq. 3 and 4), each by the fastest way that is accurate.

The fast ways estimate how much they amplified rounding errors, matrix by matrix. Results in doubt go from
float32 to float64, then to Cholesky factors, then to a full decomposition. Unfit input is always in doubt,
and the last two ways name it.
"""

import math
from functools import cache
from typing import Any

import numba
import numpy as np

from passerby.arrays import Flags, Floats, Integers
from passerby.simd.grids import ENTRY_BYTES
from passerby.spd import lane_kernel
from passerby.spd.lane_kernel import DISTANCE, EXP_MAP, TANGENT_VECTOR
from passerby.spd.lapack import exp_by_eigh, log_by_reduction, log_by_svd
from passerby.spd.matrices import SINGULARITY, Stack
from passerby.spd.poles import Poles
from passerby.spd.quadrature import MAX_CONDITION, log_rules
from passerby.workers import in_parallel

_FLOAT64 = np.dtype(np.float64)
_MAX_LANE_SIZE = 128
_WORK_PER_THREAD = 10_000_000  # half a millisecond, which repays starting a thread


@np.errstate(all="ignore")
def spectral_map(
    job: int, stack: Stack, rows: Integers, poles: Poles, pole_rows: Integers, dtype: np.dtype[Any]
) -> Floats:
    """One flat result of a `lane_kernel` job for each matrix in `rows`, at the pole in `pole_rows`."""
    results, pending = _directly(job, stack, rows, poles, pole_rows, dtype)
    if not len(pending):
        return results
    # Large matrices were done in float64 already.
    retries = [_directly] if dtype != _FLOAT64 and _suits_lanes(stack.size, len(rows)) else []
    for retry in retries if job == EXP_MAP else [*retries, _from_factors]:
        results[pending], doubts = retry(job, stack, rows[pending], poles, pole_rows[pending], _FLOAT64)
        unsettled = ~_in_range(job, results[pending])
        unsettled[doubts] = True
        if not len(pending := pending[unsettled]):
            return results

    problem = stack, rows[pending], poles[pole_rows[pending]]
    results[pending] = exp_by_eigh(*problem) if job == EXP_MAP else log_by_svd(job, *problem)
    if len(beyond := pending[~_in_range(job, results[pending])]):
        remedy = "shorten it" if job == EXP_MAP else "scale it and the pole down"
        stack.refuse(rows[beyond[0]], f"maps to a matrix beyond the range of {dtype}: {remedy}")
    return results


def _directly(
    job: int, stack: Stack, rows: Integers, poles: Poles, pole_rows: Integers, dtype: np.dtype[Any]
) -> tuple[Floats, Integers]:
    """The results, and the positions of those in doubt."""
    if _suits_lanes(stack.size, len(rows)):
        return _in_lanes(job, stack, rows, poles, pole_rows, dtype)
    amplifications: Floats
    if job == EXP_MAP:
        results, amplifications = exp_by_eigh(stack, rows, poles[pole_rows]), np.ones(len(rows))
    else:
        results, amplifications = log_by_reduction(job, stack, rows, poles[pole_rows])
    results = results.astype(dtype, copy=False)
    trusted = amplifications < _max_amplification(_FLOAT64, stack.dtype, stack.size)
    return results, np.flatnonzero(~(trusted & _in_range(job, results)))


def _from_factors(
    job: int, stack: Stack, rows: Integers, poles: Poles, pole_rows: Integers, dtype: np.dtype[Any]
) -> tuple[Floats, Integers]:
    """With X = LL', whiten the identity by WL. Ill conditioning that X shares with its pole cancels there."""
    chosen = Poles(poles.frames[pole_rows], poles.whiteners[pole_rows] @ stack.factors(rows)[0])
    identity = Stack.of("identity", np.eye(stack.size))
    return _directly(job, identity, np.zeros_like(rows), chosen, np.arange(len(rows)), dtype)


def _suits_lanes(size: int, count: int) -> bool:
    """A block takes as long with one lane in use as with all, so a few large matrices go to LAPACK."""
    return size <= 24 or (size <= _MAX_LANE_SIZE and count >= size / 10)


@cache
def _max_amplification(working: np.dtype[Any], given: np.dtype[Any], size: int) -> float:
    # A matrix that is singular in its own precision must not pass for having been worked on in a higher one.
    return min(MAX_CONDITION[working], 1 / (SINGULARITY * size * float(np.finfo(given).eps)))


def _in_range(job: int, results: Floats) -> Flags:
    """Which results neither overflowed nor, being points, vanished."""
    in_range = np.asarray(np.isfinite(results).all(axis=1))
    if job == EXP_MAP:
        in_range &= (results[:, :: math.isqrt(results.shape[1]) + 1] > 0).all(axis=1)
    return in_range


def _table(matrices: Floats, dtype: np.dtype[Any]) -> Floats:
    table = np.ascontiguousarray(matrices, dtype).reshape(-1, matrices.shape[-1] ** 2)
    table.setflags(write=False)  # or read-only input would compile a second kernel
    return table


def _in_lanes(
    job: int, stack: Stack, rows: Integers, poles: Poles, pole_rows: Integers, dtype: np.dtype[Any]
) -> tuple[Floats, Integers]:
    size, count, matrices = stack.size, len(rows), stack.matrices
    if dtype != stack.dtype and count < len(stack):
        matrices, rows = matrices[rows], np.arange(count)
    table, whiteners = _table(matrices, dtype), _table(poles.whiteners, dtype)
    frames = whiteners if job in (DISTANCE, TANGENT_VECTOR) else _table(poles.frames, dtype)
    length = 1 if job == DISTANCE else size * (size + 1) // 2 if job == TANGENT_VECTOR else size * size
    results, amplifications = np.empty((count, length), dtype), np.empty((count, 1), dtype)

    def work_on(part: slice) -> None:
        inputs = table, rows[part], whiteners, frames, pole_rows[part], *log_rules(dtype)
        memory = lane_kernel.workspace(size, dtype)
        lane_kernel.evaluate(job, size, *inputs, results[part], amplifications[part], memory)

    work = count * (size + 4) ** 3  # the 4 stands for the overhead of short loops
    threads = min(numba.config.NUMBA_NUM_THREADS, work // _WORK_PER_THREAD)
    if threads > 1:
        # Parts are whole blocks, so that results do not depend on the number of threads.
        width = ENTRY_BYTES // dtype.itemsize
        share = math.ceil(count / (threads * width)) * width
        in_parallel(work_on, [slice(first, first + share) for first in range(0, count, share)], threads)
    else:
        work_on(slice(None))
    trusted = amplifications < _max_amplification(dtype, stack.dtype, size)
    return results, (~trusted).nonzero()[0]
