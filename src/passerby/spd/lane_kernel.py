"""The logarithm or exponential of whitened matrices, a block of them at a time, one in each lane."""

import math
from typing import Any

import numpy as np

from passerby.simd.grids import ENTRY_BYTES, gather, grid, scatter, zero_entry
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import absolute, maximum, sqrt, where
from passerby.simd.memory import aligned_empty
from passerby.spd.lane_algebra import SPARE, congruence, mirror, norm, tridiagonalise, undo_reflections
from passerby.spd.matrices import ASYMMETRY
from passerby.spd.tridiagonal import BAND_ROWS, tridiagonal_exp, tridiagonal_log

# What to make of S = W X W', where W whitens the pole and its frame F is the inverse of W.
DISTANCE = 0  # the norm of log S
TANGENT_VECTOR = 1  # the upper triangle of log S, with the same norm
LOG_MAP = 2  # F (log S) F'
EXP_MAP = 3  # F (exp S) F'

_GRIDS = 5
_ROOT_TWO = math.sqrt(2)


def workspace(size: int, dtype: Any) -> Any:
    """Memory for `evaluate`."""
    entries = (_GRIDS * (size + 1) + BAND_ROWS) * size
    return aligned_empty((entries * ENTRY_BYTES // dtype.itemsize,), dtype)


@kernel
def evaluate(
    job: int,
    size: int,
    matrices: Any,
    matrix_rows: Any,
    whiteners: Any,
    frames: Any,
    pole_rows: Any,
    reaches: Any,
    nodes: Any,
    results: Any,
    amplifications: Any,
    memory: Any,
) -> None:
    """Do `job` for each pair of a matrix and a pole. All arrays are tables with one flat matrix a row.

    Rounding errors reach a result multiplied by its amplification, which is infinite or NaN for bad input.
    `reaches` and `nodes` are from `log_rules`.
    """
    limits, width = np.finfo(memory.dtype), ENTRY_BYTES // memory.itemsize
    epsilon, least = float(limits.eps), float(limits.tiny / limits.eps)
    step = size * (size + 1) * width
    flat, whitener = grid(memory, 0, size, ENTRY_BYTES), grid(memory, step, size, ENTRY_BYTES)
    frame, bands = grid(memory, 2 * step, size, ENTRY_BYTES), grid(memory, _GRIDS * step, size, ENTRY_BYTES)
    # An odd row length keeps a column from falling into a single cache set.
    whitened = grid(memory, 3 * step, size | 1, ENTRY_BYTES)
    mapped = grid(memory, 4 * step, size | 1, ENTRY_BYTES)

    for first in range(0, len(results), width):
        # One call in a loop compiles faster than three. A single pole is loaded only for the first block.
        for part in range(1 if first and len(whiteners) == 1 else 2 if job < LOG_MAP else 3):
            table = matrices if part == 0 else whiteners if part == 1 else frames
            gather(table, pole_rows if part else matrix_rows, first, memory, part * step)
        faults = _symmetrise(flat, bands, size)
        noise = _whitening_noise(whitener, bands, size)
        congruence(whitener, flat, mapped, whitened, size)

        scale = _normalise(whitened, size, least)
        tridiagonalise(whitened, bands, size, epsilon)
        if job == EXP_MAP:
            amplification = maximum(noise, tridiagonal_exp(bands, scale, flat, mapped, size, epsilon))
        else:
            low, high = tridiagonal_log(bands, scale, reaches, nodes, mapped, size)
            in_range = (low > least) & (high < 1 / least)
            amplification = where(in_range, maximum(noise, high) / low, np.inf)
        if job != DISTANCE:
            undo_reflections(mapped, whitened, bands, size)

        if job == DISTANCE:
            flat[0, 0] = norm(mapped, size)
        elif job == TANGENT_VECTOR:
            _as_vector(mapped, flat, size)
        else:
            mirror(mapped, size)
            congruence(frame, mapped, whitened, flat, size)
            mirror(flat, size)
            faults = faults + _range_faults(flat, size, least if job == EXP_MAP else -np.inf)
        scatter(memory, 0, results, first)
        flat[0, 0] = where(faults <= 0.0, amplification, np.inf)
        scatter(memory, 0, amplifications, first)


@inline
def _symmetrise(matrix: Any, bands: Any, size: int) -> Any:
    """Average with the transpose, and note the root of each row's peak. Returns 1 in unfit lanes, else 0."""
    faults = zero_entry(matrix)
    for i in range(size):
        peak = zero_entry(matrix)
        for j in range(size):
            peak = maximum(peak, absolute(matrix[i, j]))
        bands[SPARE, i] = root = sqrt(peak)
        for j in range(i + 1):
            excess = matrix[i, j] - matrix[j, i]
            faults = where(absolute(excess) <= root * ASYMMETRY * bands[SPARE, j], faults, 1.0)
            matrix[i, j] = matrix[j, i] = matrix[j, i] + excess * 0.5
    return faults


@inline
def _whitening_noise(whitener: Any, bands: Any, size: int) -> Any:
    """The size of the terms that whitening adds up, and so of its rounding error, however they cancel."""
    noise = zero_entry(whitener)
    for i in range(size):
        squares = zero_entry(whitener)
        for j in range(size):
            term = whitener[i, j] * bands[SPARE, j]
            squares = squares + term * term
        noise = maximum(noise, squares)
    return noise


@inline
def _normalise(matrix: Any, size: int, least: float) -> Any:
    """Divide a lower triangle by its peak, so that squares neither overflow nor vanish. Returns the peak."""
    peak = zero_entry(matrix) + least
    for i in range(size):
        for j in range(i + 1):
            peak = maximum(peak, absolute(matrix[i, j]))
    inverse = 1.0 / peak
    for i in range(size):
        for j in range(i + 1):
            matrix[i, j] = matrix[i, j] * inverse
    return peak


@inline
def _as_vector(triangle: Any, flat: Any, size: int) -> None:
    filled = 0
    for i in range(size):
        flat[0, filled] = triangle[i, i]
        for j in range(i + 1, size):
            flat[0, filled + j - i] = triangle[j, i] * _ROOT_TWO
        filled += size - i


@inline
def _range_faults(matrix: Any, size: int, least_diagonal: float) -> Any:
    """1 in lanes that overflowed or whose diagonal vanished, else 0."""
    faults = zero_entry(matrix)
    for i in range(size):
        faults = where(matrix[i, i] > least_diagonal, faults, 1.0)
        for j in range(i + 1):
            faults = where(absolute(matrix[i, j]) < np.inf, faults, 1.0)
    return faults
