"""Exact integral images of the features' moments, kept at the corners of square cells.

A corner holds, for each bank, the packed outer product of (x, y, six features, 1): 36 products, 8 sums and
the pixel count. They are 32-bit integers that wrap around. Once a region's moments are moved to a centre
within its window they fit again, so they are exact wherever in however large an image the window lies.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import types

from passerby.arrays import Floats, Integers, Pixels
from passerby.covariance.features import MEASURED, PLANES, POSITIONS, integer_features, split_row
from passerby.errors import PasserbyError
from passerby.resample import CHANNELS, frozen
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import INT32, LANES, load, primitive, registers, splat, store
from passerby.simd.transpose import aligned_empty, transpose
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
def _column_moments(bank: int, planes: Floats, at: int, x: int, y: int, cell: int, moments: Any) -> None:
    """The moments of 16 columns of pixels, each one cell tall."""
    zero = splat(np.int32(0), LANES)
    features, measured = registers(zero, _FACTORS), registers(zero, MEASURED)
    for moment in range(MOMENTS):
        moments[moment] = zero
    features[0], features[SIDE] = load(_COLUMN_NUMBERS, 0, LANES) + x, zero + 1
    for row in range(cell):
        integer_features(bank, planes, at + row * planes.shape[2], measured)
        features[1] = zero + (y + row)
        for k in range(MEASURED):
            features[POSITIONS + k] = measured[k]
        add_outer_product(moments, features)


@primitive
def add_outer_product(_: Any, moments: Any, features: Any) -> Any:
    """Add the packed outer product of nine integer features. The loop runs at compile time."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = [builder.load(builder.gep(args[1], [INT32(k)])) for k in range(_FACTORS)]
        for moment, (row, column) in enumerate(zip(*np.tril_indices(_FACTORS), strict=True)):
            place = builder.gep(args[0], [INT32(moment)])
            builder.store(builder.add(builder.load(place), builder.mul(values[row], values[column])), place)

    return types.void(moments, features), emit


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
                    _column_moments(banks[bank], planes, at, x, row * cell, cell, moments)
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
