"""Tangent spaces of 8x8 matrices, 16 at a time, with no eigendecomposition.

Where log x = c - sum_j a_j / (x + s_j), the map of eq. 2 and 4 of Sanin et al. (2012) is

    log(P^-1/2 Z P^-1/2) = c I - P^1/2 (sum_j a_j (Z + s_j P)^-1) P^1/2

so a pole P costs one inversion for each node j. A positive definite matrix needs no pivoting, hence no
branches, and each lane can hold a matrix of its own. Matrices are packed as their lower triangles, by rows.
"""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from passerby.arrays import Floats
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import INT32, LANES, load, primitive, registers, splat, store

SIDE = 8
PACKED = SIDE * (SIDE + 1) // 2
ROWS, COLUMNS = np.tril_indices(SIDE)


@inline
def packed(row: int, column: int) -> int:
    """Where an entry of a symmetric matrix lies."""
    larger, smaller = max(row, column), min(row, column)
    return larger * (larger + 1) // 2 + smaller


def unpacked(triangles: Floats) -> Floats:
    """(..., 36) as (..., 8, 8)."""
    matrices = np.empty((*triangles.shape[:-1], SIDE, SIDE))
    matrices[..., ROWS, COLUMNS] = matrices[..., COLUMNS, ROWS] = triangles
    return matrices


@primitive
def sweep(_: Any, matrix: Any) -> Any:
    """Turn a packed matrix of lanes into minus its inverse, by Beaton's sweep operator on each pivot.

    The loops run at compile time and leave 8 divisions and 280 multiplications in a straight line.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        at, fused = packed.py_func, ["contract"]
        places = [builder.gep(args[0], [INT32(entry)]) for entry in range(PACKED)]
        entries = [builder.load(place) for place in places]
        minus_one = ir.Constant(entries[0].type, -1.0)
        for pivot in range(SIDE):
            # The next pivot's row goes first, so that its division overlaps the rest of this step.
            others = [(pivot + step) % SIDE for step in range(1, SIDE)]
            reciprocal = builder.fdiv(minus_one, entries[at(pivot, pivot)])
            factors = {row: builder.fmul(entries[at(row, pivot)], reciprocal) for row in others}
            for row, column in combinations_with_replacement(others, 2):
                change = builder.fmul(factors[row], entries[at(column, pivot)], flags=fused)
                entries[at(row, column)] = builder.fadd(entries[at(row, column)], change, flags=fused)
            for row in others:
                # A true sweep negates these. Each entry is negated twice in all, and the updates between
                # carry the sign along, so the result is the same.
                entries[at(row, pivot)] = factors[row]
            entries[at(pivot, pivot)] = reciprocal
        for entry, place in zip(entries, places, strict=True):
            builder.store(entry, place)

    return types.void(matrix), emit


@inline
def weighted_sum(values: Any, count: int, weights: Floats, at: int) -> Any:
    """sum_i values[i] * (the i-th vector from weights[at]), in four chains that run side by side."""
    first = second = third = fourth = splat(np.float32(0), LANES)
    for index in range(0, count, 4):
        first += values[index] * load(weights, at + index * LANES, LANES)
        second += values[index + 1] * load(weights, at + (index + 1) * LANES, LANES)
        third += values[index + 2] * load(weights, at + (index + 2) * LANES, LANES)
        fourth += values[index + 3] * load(weights, at + (index + 3) * LANES, LANES)
    return (first + second) + (third + fourth)


@inline
def tangent_term(point: Any, shift: Any, spaces: Floats, at: int) -> Any:
    """-<W, (Z + s P)^-1>, with a point Z, shift s, pole P and weights W in each lane.

    P's 36 vectors start at `spaces[at]`, and W's follow them.
    """
    matrix = registers(shift, PACKED)
    for entry in range(PACKED):
        matrix[entry] = point[entry] + shift * load(spaces, at + entry * LANES, LANES)
    sweep(matrix)
    return weighted_sum(matrix, PACKED, spaces, at + PACKED * LANES)


@kernel
def resolvent_sums(points: Floats, pole: Floats, shifts: Floats, residues: Floats, out: Floats) -> None:
    """out = -sum_j a_j (Z + s_j P)^-1 for the columns Z of `points` (36, n), n a multiple of 16."""
    count, zero = points.shape[1], splat(np.float32(0), LANES)
    matrix, sums = registers(zero, PACKED), registers(zero, PACKED)
    for start in range(0, count, LANES):
        for entry in range(PACKED):
            sums[entry] = zero
        for node in range(len(shifts)):
            for entry in range(PACKED):
                matrix[entry] = load(points, entry * count + start, LANES) + shifts[node] * pole[entry]
            sweep(matrix)
            for entry in range(PACKED):
                sums[entry] += matrix[entry] * residues[node]
        for entry in range(PACKED):
            store(out, entry * count + start, sums[entry])
