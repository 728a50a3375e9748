"""The one resampler. Training and detection share it, so a model cannot learn a difference between them.

Each output pixel is the mean of the source over its own footprint, widened to at least one source pixel:
area averaging when shrinking, and bilinear interpolation when enlarging. Edge pixels repeat outwards.
Sources have three or four channels. Results have four, since a pixel then fills one 32-bit lane; the
fourth means nothing.
"""

import math
from typing import Any

import numpy as np

from passerby.arrays import Boxes, Floats, Integers, Pixels
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import LANES, convert, load, maximum, minimum, splat, store

CHANNELS = 4


@inline
def to_bytes(values: Any) -> Any:
    """Float lanes rounded and clipped to 0..255."""
    return convert(convert(minimum(maximum(values + 0.5, 0), 255), np.int32), np.uint8)


@inline
def _footprint(centre: float, step: float, size: int, weights: Floats, at: int, taps: int) -> int:
    """Fill `weights[at:at + taps]` for one output pixel, and return the first source pixel."""
    span = max(step, 1.0)
    low, high = centre - span / 2, centre + span / 2
    first = max(0, min(math.floor(low), size - taps))
    covered = 0.0
    for tap in range(taps):
        edge = first + tap + 1
        reached = 1.0 if edge >= size else min(max((edge - low) / (high - low), 0.0), 1.0)
        weights[at + tap] = reached - covered
        covered = reached
    return first


@inline
def _blend_rows(source: Pixels, start: int, count: int, weights: Floats, taps: int, line: Floats) -> None:
    pitch = source.shape[1] * source.shape[2]
    if count < LANES:
        for at in range(count):
            one = splat(np.float32(0), 1)
            for tap in range(taps):
                one += convert(load(source, start + tap * pitch + at, 1), np.float32) * weights[tap]
            store(line, at, one)
        return
    for block in range(0, count, LANES):
        at = min(block, count - LANES)  # the last block overlaps its neighbour rather than overrun the row
        sums = convert(load(source, start + at, LANES), np.float32) * weights[0]
        for tap in range(1, taps):
            sums += convert(load(source, start + tap * pitch + at, LANES), np.float32) * weights[tap]
        store(line, at, sums)


@inline
def _blend_columns(
    line: Floats, starts: Integers, weights: Floats, taps: int, pitch: int, out: Any, at: int
) -> None:
    for column in range(np.uint64(len(starts))):
        start = starts[column]
        pixel = splat(np.float32(0.5), CHANNELS)
        for tap in range(taps):
            weight = load(weights, (np.int64(column) * taps + tap) * CHANNELS, CHANNELS)
            pixel += load(line, start + tap * pitch, CHANNELS) * weight
        store(out, at + np.int64(column) * CHANNELS, convert(convert(pixel, np.int32), np.uint8))


@kernel
def resample(source: Pixels, grid: Floats, first_row: int, first_column: int, out: Pixels) -> None:
    """Fill `out` from a grid given as (left, top, column step, row step), starting at one of its cells.

    A cell's value depends on its place in the grid alone, so tiles of one grid agree where they overlap.
    """
    height, width, channels = source.shape
    rows, columns = out.shape[:2]
    left, top, across, down = grid[0], grid[1], grid[2], grid[3]
    column_taps, row_taps = math.ceil(across) + 1, min(math.ceil(down) + 1, height)

    starts = np.empty(columns, np.int64)
    weights = np.empty(max(column_taps, row_taps), np.float32)
    column_weights = np.empty(columns * column_taps * CHANNELS, np.float32)
    for column in range(columns):
        centre = left + (first_column + column + 0.5) * across
        starts[column] = _footprint(centre, across, width, weights, 0, column_taps) * channels
        for tap in range(column_taps):
            store(column_weights, (column * column_taps + tap) * CHANNELS, splat(weights[tap], CHANNELS))
    origin = starts[0]
    for column in range(columns):
        starts[column] -= origin
    reach = starts[-1] + column_taps * channels
    line = np.zeros(reach + CHANNELS, np.float32)
    count = min(reach, width * channels - origin)

    for row in range(rows):
        first = _footprint(top + (first_row + row + 0.5) * down, down, height, weights, 0, row_taps)
        start, at = first * width * channels + origin, row * columns * CHANNELS
        # Three taps serve every pyramid level. As a constant, the count unrolls the inner loops.
        if row_taps == 3 and column_taps == 3:
            _blend_rows(source, start, count, weights, 3, line)
            _blend_columns(line, starts, column_weights, 3, channels, out, at)
        else:
            _blend_rows(source, start, count, weights, row_taps, line)
            _blend_columns(line, starts, column_weights, column_taps, channels, out, at)


@kernel
def halve(source: Pixels, first_row: int, out: Pixels) -> None:
    """What `resample` gives for steps of 2. Whole numbers make it several times faster."""
    (height, width, channels), (rows, columns) = source.shape, out.shape[:2]
    pitch = width * channels
    line = np.zeros(pitch + 2 * CHANNELS, np.uint16)
    for row in range(rows):
        upper = 2 * (first_row + row)
        above, below = source[upper].ravel(), source[min(upper + 1, height - 1)].ravel()
        for at in range(pitch):
            line[at] = np.uint16(above[at]) + np.uint16(below[at])
        store(line, pitch, load(line, pitch - channels, CHANNELS))  # an odd last column is its own partner
        for column in range(columns):
            sums = load(line, 2 * column * channels, CHANNELS) + load(
                line, (2 * column + 1) * channels, CHANNELS
            )
            store(out, (row * columns + column) * CHANNELS, convert((sums + 2) >> 2, np.uint8))


@kernel
def _resample_each(source: Pixels, grids: Floats, out: Pixels) -> None:
    for index in range(len(grids)):
        resample(source, grids[index], np.int64(0), np.int64(0), out[index])


@kernel
def _resample_all(sources: Pixels, grid: Floats, out: Pixels) -> None:
    for index in range(len(sources)):
        resample(sources[index], grid, np.int64(0), np.int64(0), out[index])


def frozen(image: Pixels) -> Pixels:
    """A contiguous, read-only view. Numba would compile again for each other kind of array."""
    view = np.ascontiguousarray(image).view()
    view.flags.writeable = False
    return view


def _grids(boxes: Boxes, shape: tuple[int, int]) -> Floats:
    return np.hstack([boxes[..., :2], (boxes[..., 2:] - boxes[..., :2]) / shape[::-1]], dtype=float)


def crops(image: Pixels, boxes: Boxes, shape: tuple[int, int]) -> Pixels:
    """The boxes' contents as (n, rows, columns, 4). Boxes may reach past the image."""
    out = np.empty((len(boxes), *shape, CHANNELS), np.uint8)
    _resample_each(frozen(image), _grids(boxes, shape), out)
    return out


def crops_of_each(images: Pixels, box: Floats, shape: tuple[int, int]) -> Pixels:
    """One box's contents in each of a stack of images, as (n, rows, columns, 4)."""
    out = np.empty((len(images), *shape, CHANNELS), np.uint8)
    _resample_all(frozen(images), _grids(box, shape), out)
    return out


def resized(images: Pixels, shape: tuple[int, int]) -> Pixels:
    """An image, or a stack of them, as (..., rows, columns, 4)."""
    whole = np.array([0, 0, images.shape[-2], images.shape[-3]])
    return crops(images, whole[None], shape)[0] if images.ndim == 3 else crops_of_each(images, whole, shape)
