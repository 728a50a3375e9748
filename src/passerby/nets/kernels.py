"""A graph's layers in 8 bits. A convolution is a matrix product whose left operand is read in place:

    sums[i, channel] = sum over j of values[starts[i] + taps[j]] * weights[j, channel]

Channels come last and lie across the lanes. Only the cells that a wanted output depends on are computed, so
a tile gives exactly what the whole image would.
"""

from typing import Any

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.simd.dot import BLOCK, VECTORS, block_product
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import LANES, convert, load, maximum, minimum, reinterpret, splat, store

PACKED = 4  # 8-bit channels in a lane
WORDS = LANES // PACKED  # the lanes that one vector of sums shrinks to
CHUNK = 512  # cells that pass through every channel before the next ones start, and so stay in cache

# A row of a plan. Row 0 stands for the pixels. Layers are known by their rows, and 0 as `add` means none.
STEP = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("source", "add", "upsampling", "rows", "columns", "stride", "padding", "pool"),
            *("channels", "is_output", "in_runs", "weights", "affine", "last_reader"),
        )
    ]
)


def panel_width(channels: int) -> int:
    """So many channels' sums stay in registers together, and their weights lie together."""
    return LANES * (VECTORS if channels % (VECTORS * LANES) == 0 else 1)


@inline
def _include(region: Integers, axis: int, first: int, end: int) -> None:
    region[axis], region[axis + 2] = min(region[axis], first), max(region[axis + 2], end)


@kernel
def regions(plan: Any, wanted: Integers, bounds: Integers) -> Any:
    """For each layer, the cells that are read and those that are computed; the others are padding.

    All are (top, left, bottom, right). `bounds` is the image, and `wanted` has a row for each layer.
    """
    stored, computed = wanted.copy(), np.empty_like(wanted)
    for side in range(4):
        computed[0, side] = bounds[side]
    for index in range(1, len(plan)):
        step = plan[index]
        for axis, size in enumerate((step.rows, step.columns)):
            first, end = computed[step.source, axis], computed[step.source, axis + 2]
            computed[index, axis] = first // (step.stride * step.pool)
            computed[index, axis + 2] = ((end + 2 * step.padding - size) // step.stride + 1) // step.pool
    for index in range(len(plan) - 1, -1, -1):
        step, own = plan[index], computed[index]
        for axis in range(2):
            own[axis], own[axis + 2] = (
                max(own[axis], stored[index, axis]),
                min(own[axis + 2], stored[index, axis + 2]),
            )
        for side in range(4 * step.is_output):  # nothing reads an output, so it needs no padding
            stored[index, side] = own[side]
        if index and own[0] < own[2] and own[1] < own[3]:
            for axis, size in enumerate((step.rows, step.columns)):
                first, last = own[axis] * step.pool, own[axis + 2] * step.pool - 1
                reach = first * step.stride - step.padding, last * step.stride - step.padding + size
                _include(stored[step.source], axis, reach[0], reach[1])
                if step.add:
                    _include(stored[step.add], axis, first // step.upsampling, last // step.upsampling + 1)
    return stored, computed


@inline
def _panel(
    values: Any, taps: Any, weights: Any, vectors: int, cells: Any, count: int, channel: int, layer: Any
) -> None:
    """Some channels of `count` cells. `cells` holds their places in the source, output and addend."""
    (starts, ends, addends), (step, affine, added, out) = cells, layer
    channels, adds, is_output = step.channels, step.add != 0, step.is_output != 0
    for first in range(0, count, BLOCK):
        sums = block_product(values, starts, first, taps, weights, vectors, step.in_runs != 0)
        for vector in range(len(sums) // BLOCK):
            lane = channel + vector * LANES
            scale, bias = load(affine, lane, LANES), load(affine, channels + lane, LANES)
            carry = load(affine, 2 * channels + lane, LANES)
            for cell in range(BLOCK):
                at = np.uint64(first + cell)
                scaled = convert(sums[vector * BLOCK + cell], np.float32) * scale + bias
                if adds:
                    levels = reinterpret(load(added, addends[at] + (lane >> 2), WORDS), np.uint8)
                    scaled += convert(convert(levels, np.int32), np.float32) * carry
                if is_output:
                    store(out, ends[at] + lane, reinterpret(scaled, np.int32))
                else:
                    whole = convert(minimum(maximum(scaled, 0), 255), np.int32)
                    store(out, ends[at] + (lane >> 2), reinterpret(convert(whole, np.uint8), np.int32))


@inline
def _offset(values: Any, image: int, row: int, column: int) -> int:
    return ((image * values.shape[1] + row) * values.shape[2] + column) * values.shape[3]


@kernel
def _convolve(step: Any, weights: Integers, affine: Floats, arrays: Any, corners: Any, region: Any) -> None:
    """Fill a region of the output. `corners` holds the first cells of the source, addend and output."""
    (source, added, out), (top, left, bottom, right) = arrays, region
    depth, columns, shift = source.shape[3], right - left, step.upsampling >> 1
    run = step.columns * depth
    taps = np.empty(step.rows * run, np.uint32)
    for row in range(step.rows):
        for index in range(run):
            taps[row * run + index] = row * source.shape[2] * depth + index
    tables = np.empty((3, CHUNK + columns + BLOCK), np.uint32)
    cells, layer, count = (tables[0], tables[1], tables[2]), (step, affine, added, out), 0
    for image in range(len(out)):
        for row in range(top, bottom):
            down, across = row * step.stride - step.padding, left * step.stride - step.padding
            start = _offset(source, image, down - corners[0][0], across - corners[0][1])
            addend = _offset(added, image, (row >> shift) - corners[1][0], -corners[1][1])
            end = _offset(out, image, row - corners[2][0], left - corners[2][1])
            starts, ends, addends = tables[0, count:], tables[1, count:], tables[2, count:]
            for column in range(columns):
                starts[column] = start + column * step.stride * depth
                ends[column] = end + column * out.shape[3]
                addends[column] = addend + ((left + column) >> shift) * added.shape[3]
            count += columns
            if count < CHUNK and (row < bottom - 1 or image < len(out) - 1):
                continue
            for spare in range(count, count + BLOCK):  # the last block repeats the last cell
                for table in range(3):
                    tables[table, spare] = tables[table, count - 1]
            if VECTORS > 1 and step.channels % (VECTORS * LANES) == 0:
                for channel in range(0, step.channels, VECTORS * LANES):
                    _panel(
                        source, taps, weights[channel * len(taps) :], VECTORS, cells, count, channel, layer
                    )
            else:
                for channel in range(0, step.channels, LANES):
                    _panel(source, taps, weights[channel * len(taps) :], 1, cells, count, channel, layer)
            count = 0


@inline
def _pool(fine: Integers, out: Integers, top: int, left: int) -> None:
    """The largest of each 2x2 cells, written from (top, left)."""
    images, rows, columns, depth = fine.shape
    for image in range(images):
        for row in range(rows // 2):
            for column in range(columns // 2):
                at, end = (
                    _offset(fine, image, 2 * row, 2 * column),
                    _offset(out, image, top + row, left + column),
                )
                for lane in range(0, depth, WORDS):
                    best = splat(np.uint8(0), LANES)
                    for cell in (0, depth, columns * depth, (columns + 1) * depth):
                        best = maximum(best, reinterpret(load(fine, at + cell + lane, WORDS), np.uint8))
                    store(out, end + lane, reinterpret(best, np.int32))


@inline
def _pad(values: Integers, stored: Integers, computed: Integers, filler: int) -> None:
    images, rows, columns, depth = values.shape
    left, right = (computed[1] - stored[1]) * depth, (computed[3] - stored[1]) * depth
    for image in range(images):
        for row in range(rows):
            at, inside = _offset(values, image, row, 0), computed[0] <= stored[0] + row < computed[2]
            for first, end in ((0, left if inside else right), (right, columns * depth)):
                for index in range(first, end):
                    store(values, at + index, splat(np.int32(filler), 1))


@kernel
def forward(
    plan: Any,
    weights: Integers,
    affines: Floats,
    stored: Integers,
    computed: Integers,
    pixels: Integers,
    grey: int,
) -> Any:
    """Each output's (images, rows, columns, depth) values.

    `pixels` covers `stored[0]`, and is padded here. Each element holds four bytes, or an output's float.
    """
    _pad(pixels, stored[0], computed[0], grey)
    images, nothing = len(pixels), np.empty((0, 0, 0, 0), np.int32)
    values = [pixels]
    for index in range(1, len(plan)):
        step, (top, left, bottom, right), own = plan[index], computed[index], stored[index]
        if top >= bottom or left >= right:
            values.append(nothing)
            continue
        depth = step.channels if step.is_output else step.channels // PACKED
        out = np.empty((images, own[2] - own[0], own[3] - own[1], depth), np.int32)
        _pad(out, own, computed[index], np.int64(0))
        region, fine, corner = (
            (top * step.pool, left * step.pool, bottom * step.pool, right * step.pool),
            out,
            (own[0], own[1]),
        )
        if step.pool > 1:
            fine, corner = (
                np.empty((images, region[2] - region[0], region[3] - region[1], depth), np.int32),
                region[:2],
            )
        corners = (
            (stored[step.source, 0], stored[step.source, 1]),
            (stored[step.add, 0], stored[step.add, 1]),
            corner,
        )
        _convolve(
            step,
            weights[step.weights :],
            affines[step.affine :],
            (values[step.source], values[step.add], fine),
            corners,
            region,
        )
        if step.pool > 1:
            _pool(fine, out, top - own[0], left - own[1])
        values.append(out)
        for read in (step.source, step.add):
            if plan[read].last_reader == index:
                values[read] = nothing
    return [values[index] for index in range(len(plan)) if plan[index].is_output]
