"""From integral images to normalised descriptors, 16 at a time.

The lanes hold 16 regions of one window when scoring, and one region of 16 windows when training.
A descriptor is a region's packed covariance, then the means of its six measured features, both from zero and
from the window's means. All are divided by the window's standard deviations, as in Tuzel et al. (2008).
"""

from typing import Any

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.covariance.features import MEASURED, POSITIONS
from passerby.covariance.integrals import MOMENTS, VECTORS
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import LANES, convert, lane, load, maximum, minimum, registers, splat, sqrt, store
from passerby.simd.transpose import transpose
from passerby.spd.rational_kernels import PACKED, SIDE, packed

DESCRIPTOR = PACKED + 2 * MEASURED
CONTEXT = 2 * SIDE  # what a window gives its regions: its features' means and reciprocal deviations
_SUMS, _COUNT = PACKED, PACKED + SIDE
_MEAN_LIMIT = 4.0  # in a window of little contrast a mean is many deviations from zero


@inline
def _region(integrals: Integers, at: int, down: int, across: int) -> Any:
    """16 moments of the region whose first corner is at `at`, and the others `down` and `across` from it."""
    upper = load(integrals, at + across, LANES) - load(integrals, at, LANES)
    return load(integrals, at + down + across, LANES) - load(integrals, at + down, LANES) - upper


@inline
def window_context(
    integrals: Integers, at: int, down: int, across: int, box: Any, floor: float, out: Floats, to: int
) -> None:
    """Write at `out[to]` one bank's context for a window. `box` is its (left, top, width, height) in pixels.

    `floor` is added to each variance, so that a blank window's noise is not blown up.
    """
    left, top, width, height = box
    moments = registers(splat(np.int32(0), LANES), VECTORS)
    for part in range(VECTORS):
        moments[part] = _region(integrals, at + part * LANES, down, across)
    out[to], out[to + SIDE] = left + width // 2, width * width / 12
    out[to + 1], out[to + SIDE + 1] = top + height // 2, height * height / 12
    share = 1 / (width * height)
    for k in range(POSITIONS, SIDE):
        mean = lane(moments[(_SUMS + k) // LANES], (_SUMS + k) % LANES) * share
        square = lane(moments[packed(k, k) // LANES], packed(k, k) % LANES) * share
        out[to + k], out[to + SIDE + k] = mean, square - mean * mean + floor
    store(out, to + SIDE, 1 / sqrt(load(out, to + SIDE, SIDE)))


@inline
def describe(
    integrals: Integers, origin: int, places: Integers, at: int, contexts: Floats, ridge: float, out: Any
) -> None:
    """Fill `out` with the descriptors of 16 regions.

    From `places[at]` on, each has four offsets: of its first corner from `origin`, down, across, and of its
    window's context.
    """
    moments = registers(splat(np.int32(0), LANES), MOMENTS)
    context = registers(splat(np.float32(0), LANES), CONTEXT)
    for index in range(LANES):
        place = at + 4 * index
        first, down, across = origin + places[place], places[place + 1], places[place + 2]
        for part in range(VECTORS):
            moments[part * LANES + index] = _region(integrals, first + part * LANES, down, across)
        context[index] = load(contexts, places[place + 3], CONTEXT)
    for part in range(VECTORS):
        transpose(moments, part * LANES)
    transpose(context, 0)

    # Centre in integers first. That undoes the wrapping, and leaves floats little to cancel.
    centres, sums = registers(moments[0], SIDE), registers(moments[0], SIDE)
    means = registers(context[0], SIDE)
    share = 1 / convert(moments[_COUNT], np.float32)
    for k in range(SIDE):
        centres[k] = convert(context[k], np.int32)
        sums[k] = moments[_SUMS + k] - centres[k] * moments[_COUNT]
        means[k] = convert(sums[k], np.float32) * share
    for row in range(SIDE):
        for column in range(SIDE):
            if column <= row:
                entry = packed(row, column)
                product = (
                    moments[entry] - centres[row] * moments[_SUMS + column] - centres[column] * sums[row]
                )
                covariance = convert(product, np.float32) * share - means[row] * means[column]
                out[entry] = covariance * context[SIDE + row] * context[SIDE + column]
        out[packed(row, row)] += ridge
    for k in range(POSITIONS, SIDE):
        mean = convert(moments[_SUMS + k], np.float32) * share
        to = PACKED + k - POSITIONS
        out[to] = minimum(maximum(mean * context[SIDE + k], -_MEAN_LIMIT), _MEAN_LIMIT)
        out[to + MEASURED] = (mean - context[k]) * context[SIDE + k]


@kernel
def window_contexts(integrals: Integers, cell: int, floor: float, out: Floats) -> None:
    """The context of every window and bank, in order, where each integral image covers one window."""
    rows, columns = integrals.shape[0] - 1, integrals.shape[1] - 1
    count = integrals.shape[2] * integrals.shape[3]
    down, across = rows * (columns + 1) * count * MOMENTS, columns * count * MOMENTS
    for index in range(count):
        box = (0, 0, columns * cell, rows * cell)
        window_context(integrals, index * MOMENTS, down, across, box, floor, out, index * CONTEXT)


@kernel
def describe_windows(
    integrals: Integers, contexts: Floats, picks: Integers, region: Integers, ridge: float, out: Floats
) -> None:
    """Descriptors (48, n) of one region (bank, top, left, bottom, right) in the windows `picks`.

    n is a multiple of 16.
    """
    bank, top, left, bottom, right = region[0], region[1], region[2], region[3], region[4]
    banks = integrals.shape[3]
    across = integrals.shape[2] * banks * MOMENTS
    down = integrals.shape[1] * across
    places = np.empty(4 * LANES, np.int64)
    descriptors = registers(splat(np.float32(0), LANES), DESCRIPTOR)
    for start in range(0, len(picks), LANES):
        for index in range(LANES):
            image = picks[start + index] * banks + bank
            places[4 * index], places[4 * index + 3] = image * MOMENTS, image * CONTEXT
            places[4 * index + 1], places[4 * index + 2] = (bottom - top) * down, (right - left) * across
        describe(integrals, top * down + left * across, places, 0, contexts, ridge, descriptors)
        for entry in range(DESCRIPTOR):
            store(out, entry * len(picks) + start, descriptors[entry])
