"""The logarithm or exponential of whitened matrices, a block of them at a time, one in each lane."""

import math
from typing import Any

import numpy as np

from passerby.simd.elementary import exp, log
from passerby.simd.grids import ENTRY_BYTES, gather, grid, scatter, transposed, zero_entry
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import absolute, maximum, minimum, sqrt, where
from passerby.spd.lane_algebra import (
    DIAGONAL,
    SPARE,
    accumulate_reflections,
    diagonalise,
    multiply,
    tridiagonalise,
)
from passerby.spd.matrices import ASYMMETRY

# What to make of S = W X W', where W whitens the pole and its frame F is the inverse of W.
DISTANCE = 0  # the norm of log S
TANGENT_VECTOR = 1  # the upper triangle of log S, with the same norm
LOG_MAP = 2  # F (log S) F'
EXP_MAP = 3  # F (exp S) F'

_ROOT_TWO = math.sqrt(2)


def workspace(size: int, dtype: Any) -> Any:
    """Memory for `evaluate`, starting on a cache line."""
    memory = np.empty((5 * size * (size + 1) + 3 * size + 1) * ENTRY_BYTES, np.uint8)
    skip = -memory.__array_interface__["data"][0] % 64
    return memory[skip : skip - ENTRY_BYTES].view(dtype)


@kernel
def evaluate(
    job: int,
    size: int,
    matrices: Any,
    matrix_rows: Any,
    whiteners: Any,
    frames: Any,
    pole_rows: Any,
    results: Any,
    amplifications: Any,
    memory: Any,
) -> None:
    """Do `job` for each pair of a matrix and a pole. All arrays are tables with one flat matrix a row.

    Rounding errors reach a result multiplied by its amplification, which is infinite or NaN for bad input.
    """
    limits, width = np.finfo(memory.dtype), ENTRY_BYTES // memory.itemsize
    epsilon, least = float(limits.eps), float(limits.tiny / limits.eps)
    step = size * (size + 1) * width
    flat, whitener, frame = grid(memory, 0, size), grid(memory, step, size), grid(memory, 2 * step, size)
    # The odd row length keeps a column from falling into a single cache set.
    work, basis = grid(memory, 3 * step, size | 1), grid(memory, 4 * step, size | 1)
    bands = grid(memory, 5 * step, size)

    for first in range(0, len(results), width):
        for part in range(1 if first and len(whiteners) == 1 else 2 if job < LOG_MAP else 3):
            table = matrices if part == 0 else whiteners if part == 1 else frames
            gather(table, pole_rows if part else matrix_rows, first, memory, part * step)
        faults = _symmetrise(flat, bands, size)
        noise = _whitening_noise(whitener, bands, size)
        multiply(whitener, flat, basis, size, False)
        multiply(basis, whitener, work, size, True)

        scale = _normalise(work, size, least)
        tridiagonalise(work, bands, size, epsilon)
        if job != DISTANCE:
            accumulate_reflections(work, basis, size)
        faults = faults + diagonalise(bands, basis, size, 0 if job == DISTANCE else size, epsilon)
        amplification = _map_eigenvalues(job, bands, size, scale, noise, least)

        if job == DISTANCE:
            flat[0, 0] = _norm(bands, size)
        else:
            _compose(job, bands, basis, frame, work, flat, size)
            faults = faults + _lay_out(job, basis, flat, size, least)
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
def _map_eigenvalues(job: int, bands: Any, size: int, scale: Any, noise: Any, least: float) -> Any:
    """Eq. 3 and 4 on the diagonal. Returns the amplification."""
    lowest, peak = zero_entry(bands) + np.inf, zero_entry(bands)
    for i in range(size):
        value = bands[DIAGONAL, i] * scale
        lowest, peak = minimum(lowest, value), maximum(peak, absolute(value))
        bands[DIAGONAL, i] = exp(value) if job == EXP_MAP else log(value)
    if job == EXP_MAP:
        return where(peak < -math.log(least), maximum(noise, peak), np.inf)
    return where((lowest > least) & (peak < 1 / least), maximum(noise, peak) / lowest, np.inf)


@inline
def _norm(bands: Any, size: int) -> Any:
    squares = zero_entry(bands)
    for i in range(size):
        squares = squares + bands[DIAGONAL, i] * bands[DIAGONAL, i]
    return sqrt(squares)


@inline
def _compose(job: int, bands: Any, basis: Any, frame: Any, vectors: Any, weighted: Any, size: int) -> None:
    """Replace `basis` with the lower triangle of V D V', where V is the eigenvectors, in the frame if any."""
    source = transposed(basis)
    if job != TANGENT_VECTOR:
        multiply(frame, basis, vectors, size, False)
        source = vectors
    for i in range(size):
        for k in range(size):
            vectors[i, k] = entry = source[i, k]
            weighted[i, k] = entry * bands[DIAGONAL, k]
    multiply(weighted, vectors, basis, size, True)


@inline
def _lay_out(job: int, triangle: Any, flat: Any, size: int, least: float) -> Any:
    """Order a lower triangle as the result's row. Returns 0 in lanes that stayed within the float's range."""
    faults, filled = zero_entry(flat), 0
    for i in range(size):
        if job == TANGENT_VECTOR:
            for j in range(i, size):
                flat[0, filled] = triangle[j, i] * (1.0 if i == j else _ROOT_TWO)
                filled += 1
        else:
            for j in range(i + 1):
                flat[i, j] = flat[j, i] = entry = triangle[i, j]
                faults = where(absolute(entry) < np.inf, faults, 1.0)
        if job == EXP_MAP:
            faults = where(triangle[i, i] > least, faults, 1.0)
    return faults
