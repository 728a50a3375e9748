"""Exact integral images of the features' moments, kept at the corners of square cells.

A corner holds, for each bank, the packed outer product of (x, y, six features, 1): 36 products, 8 sums and
the pixel count. They are 32-bit integers that wrap around. Once a region's moments are moved to a centre
within its window they fit again, so they are exact wherever in however large an image the window lies.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from passerby.arrays import Floats, Integers, Pixels
from passerby.covariance.features import MEASURED, PLANES, POSITIONS, integer_features, split_row
from passerby.errors import PasserbyError
from passerby.resample import CHANNELS, frozen
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import INT32, LANES, address, load, primitive, registers, shuffled, splat, store
from passerby.simd.memory import aligned_empty
from passerby.simd.transpose import transpose
from passerby.spd.rational_kernels import SIDE

MOMENTS = 48  # 45, in whole vectors
VECTORS = MOMENTS // LANES
_FACTORS = SIDE + 1
MAX_SIDE = 256
MAX_AREA = 2**31 // 256**2  # of a window: 32 bits hold this many products of two features
_COLUMN_NUMBERS = np.arange(LANES, dtype=np.int32)


@dataclass(frozen=True)
class Grid:
    """The cells of a window. They leave out its outermost pixels, whose derivatives depend on the outside."""

    window: tuple[int, int]
    cell: int

    def __post_init__(self) -> None:
        rows, columns = self.window
        if min(rows, columns) < LANES or max(rows, columns) > MAX_SIDE or rows * columns > MAX_AREA:
            raise PasserbyError(
                f"a window's sides must be {LANES} to {MAX_SIDE} pixels, and its area at most {MAX_AREA}: "
                f"got {rows} rows and {columns} columns"
            )
        if not 1 <= self.cell <= min(rows, columns) - 2:
            raise PasserbyError(f"cells of {self.cell} pixels do not fit a window of {rows} by {columns}")

    @cached_property
    def cells(self) -> tuple[int, int]:
        return (self.window[0] - 2) // self.cell, (self.window[1] - 2) // self.cell

    @cached_property
    def margin(self) -> tuple[int, int]:
        """The pixels above and to the left of the first cell."""
        rows, columns = self.cells
        return (self.window[0] - rows * self.cell) // 2, (self.window[1] - columns * self.cell) // 2


def four_channels(pixels: Pixels) -> Pixels:
    """(..., 3 or 4) in the form that kernels take."""
    if pixels.shape[-1] == CHANNELS:
        return frozen(pixels)
    padded = np.zeros((*pixels.shape[:-1], CHANNELS), np.uint8)
    for channel in range(3):  # several times faster than one copy with an inner loop of three
        padded[..., channel] = pixels[..., channel]
    return frozen(padded)


def empty_integrals(cells: tuple[int, int], images: int, banks: int) -> Integers:
    """Room for `integrate`. Images lie side by side at each corner, so training reads memory in order."""
    return aligned_empty((cells[0] + 1, cells[1] + 1, images, banks, MOMENTS), np.int32)


@inline
def _pair_rows(bank: int, planes: Floats, at: int, x: int, y: int, cell: int, pairs: Integers) -> None:
    """Fill `pairs` (rows / 2, 9, 16) with the features of 16 columns, two rows to a lane in 16 bits each."""
    zero = splat(np.int32(0), LANES)
    features, measured = registers(zero, _FACTORS), registers(zero, MEASURED)
    features[0], features[SIDE] = load(_COLUMN_NUMBERS, 0, LANES) + x, zero + 1
    for row in range(cell):
        integer_features(bank, planes, at + row * planes.shape[2], measured)
        features[1] = zero + (y + row)
        for k in range(MEASURED):
            features[POSITIONS + k] = measured[k]
        for k in range(_FACTORS):
            to = ((row >> 1) * _FACTORS + k) * LANES
            if row & 1:
                store(pairs, to, load(pairs, to, LANES) | features[k] << 16)
            else:
                store(pairs, to, features[k] & 0xFFFF)


@primitive
def _outer_products(_: Any, pairs: Any, at: Any, count: Any, moments: Any) -> Any:
    """Each lane's packed outer product, summed over the `count` pairs of rows from `pairs[at]`.

    It is emitted unrolled, in three passes of 16 sums that stay in registers.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        halves, words = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(INT32, 2 * LANES)
        sums_type, start = ir.VectorType(INT32, LANES), address(context, builder, signature, args, halves)

        def dot(left: Any, right: Any) -> Any:  # LLVM knows this pattern, and makes one instruction of it
            products = builder.mul(builder.sext(left, words), builder.sext(right, words))
            return builder.add(
                *(shuffled(builder, products, products, [*range(i, 2 * LANES, 2)]) for i in (0, 1))
            )

        entries = np.column_stack(np.tril_indices(_FACTORS))
        for first in range(0, MOMENTS, LANES):
            sums = [cgutils.alloca_once_value(builder, sums_type(None)) for _ in range(LANES)]
            with cgutils.for_range(builder, args[2]) as loop:
                pair = builder.gep(start, [builder.mul(loop.index, loop.index.type(_FACTORS))])
                values = [
                    builder.load(builder.gep(pair, [INT32(k)]), align=4, typ=halves) for k in range(_FACTORS)
                ]
                for total, (row, column) in zip(sums, entries[first:], strict=False):
                    builder.store(builder.add(builder.load(total), dot(values[row], values[column])), total)
            for index, total in enumerate(sums):
                builder.store(builder.load(total), builder.gep(args[3], [INT32(first + index)]))

    return types.void(pairs, at, types.intp, moments), emit


@kernel
def integrate(images: Pixels, top: int, left: int, cell: int, banks: Integers, out: Integers) -> None:
    """Fill `out` for `images` (n, rows, columns, 4), with the first cell at pixel (top, left).

    The cells must stay one pixel clear of every edge.
    """
    count, height, width = images.shape[:3]
    rows, columns = out.shape[0] - 1, out.shape[1] - 1
    across = out.shape[2] * len(banks) * MOMENTS
    down = (columns + 1) * across
    planes = np.zeros((PLANES, cell + 2, width + LANES), np.float32)
    pairs = np.empty(((cell + 1) // 2, _FACTORS, LANES), np.int32)
    zero = splat(np.int32(0), LANES)
    moments, running = registers(zero, MOMENTS), registers(zero, VECTORS)

    for image in range(count):
        for row in range(rows):
            for line in range(cell + 2):
                start = (image * height + top + row * cell + line - 1) * width * CHANNELS
                split_row(images, start, width, planes, line)
            for bank in range(len(banks)):
                corner = (row + 1) * down + (image * len(banks) + bank) * MOMENTS
                for part in range(VECTORS):
                    running[part] = zero
                    store(out, corner + part * LANES, zero)
                if row == 0:
                    for column in range(columns + 1):
                        for part in range(VECTORS):
                            store(out, corner - down + column * across + part * LANES, zero)

                to_corner = cell
                for x in range(0, columns * cell, LANES):
                    at = planes.shape[2] + left + x
                    _pair_rows(banks[bank], planes, at, x, row * cell, cell, pairs)
                    _outer_products(pairs, 0, (cell + 1) // 2, moments)
                    for part in range(VECTORS):
                        transpose(moments, part * LANES)
                    for lane in range(min(LANES, columns * cell - x)):
                        for part in range(VECTORS):
                            running[part] += moments[part * LANES + lane]
                        to_corner -= 1
                        if to_corner == 0:
                            corner, to_corner = corner + across, cell
                            for part in range(VECTORS):
                                above = load(out, corner - down + part * LANES, LANES)
                                store(out, corner + part * LANES, above + running[part])
