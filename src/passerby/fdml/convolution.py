"""Convolution as a matrix product whose left operand is read in place, through two tables of offsets.

    sums[i, channel] = sum over j of values[starts[i] + taps[j]] * weights[j, channel]

Channels come last and lie across the lanes. The same inner loop serves 8-bit detection, and the forward and
backward passes of training in floats.
"""

from typing import Any

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.simd.dot import BLOCK, VECTORS, block_product
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import (
    LANES,
    convert,
    load,
    maximum,
    minimum,
    reinterpret,
    splat,
    store,
)

PACKED = 4  # 8-bit channels in a lane


@kernel
def offsets(shape: Any, kernel_rows: int, kernel_columns: int, pool: int) -> Any:
    """The starts and taps of a convolution over (images, rows, columns, depth), and its output's size.

    The starts of each pooled cell are neighbours, and the last block is filled up with zeros.
    """
    images, rows, columns, depth = shape
    out_rows, out_columns = (rows - kernel_rows + 1) // pool, (columns - kernel_columns + 1) // pool
    cell, pitch = pool * pool, columns * depth
    line = np.zeros(out_columns * cell + LANES, np.uint32)[:-LANES]
    for column in range(out_columns):
        for down in range(pool):
            for across in range(pool):
                line[column * cell + down * pool + across] = down * pitch + (column * pool + across) * depth
    count = images * out_rows * len(line)
    starts = np.empty(count + LANES, np.uint32)
    for image in range(images):
        for row in range(out_rows):
            at, origin = (image * out_rows + row) * len(line), (image * rows + row * pool) * pitch
            for index in range(0, len(line), LANES):
                store(starts, at + index, load(line, index, LANES) + origin)
    store(starts, count, splat(np.uint32(0), LANES))
    run = kernel_columns * depth
    taps = np.empty(kernel_rows * run, np.uint32)
    for row in range(kernel_rows):
        for index in range(run):
            taps[row * run + index] = row * pitch + index
    return starts[: -(-count // BLOCK) * BLOCK], taps, out_rows, out_columns


@inline
def _rectified(scaled: Any) -> Any:
    levels = convert(minimum(maximum(scaled, 0), 255), np.int32)
    return reinterpret(convert(levels, np.uint8), np.int32)


@inline
def _layer_part(
    values: Any,
    starts: Any,
    taps: Any,
    weights: Any,
    affine: Floats,
    pool: int,
    channel: int,
    vectors: int,
    out: Any,
) -> None:
    """Some channels of a layer. A `pool` of 0 marks the last layer, which writes the bits of floats."""
    channels = weights.shape[1]
    for first in range(0, len(starts), BLOCK):
        sums = block_product(values, starts, first, taps, weights, channel, vectors)
        for vector in range(len(sums) // BLOCK):
            lane, at = channel + vector * LANES, vector * BLOCK
            scale, bias = load(affine, lane, LANES), load(affine, channels + lane, LANES)
            if pool == 2:
                for cell in range(BLOCK // 4):
                    i = at + 4 * cell
                    best = maximum(maximum(sums[i], sums[i + 1]), maximum(sums[i + 2], sums[i + 3]))
                    scaled = convert(best, np.float32) * scale + bias
                    store(out, ((first >> 2) + cell) * (channels >> 2) + (lane >> 2), _rectified(scaled))
            elif pool == 1:
                for start in range(BLOCK):
                    scaled = convert(sums[at + start], np.float32) * scale + bias
                    store(out, (first + start) * (channels >> 2) + (lane >> 2), _rectified(scaled))
            else:
                for start in range(BLOCK):
                    scaled = convert(sums[at + start], np.float32) * scale + bias
                    store(out, (first + start) * channels + lane, reinterpret(scaled, np.int32))


@kernel
def forward(shapes: Integers, weights: Integers, affines: Floats, pixels: Any) -> Floats:
    """Run 8-bit layers over (images, rows, columns, 4) bytes, for (images, rows, columns, outputs) floats.

    `shapes` holds each layer's kernel rows, kernel columns, channels and pooling. `weights` and `affines`
    hold one layer after another.
    """
    images, rows, columns, _ = pixels.shape
    values, depth = pixels.reshape(-1).view(np.int32), 1
    for index in range(len(shapes)):
        kernel_rows, kernel_columns, channels, pool = shapes[index]
        starts, taps, rows, columns = offsets(
            (images, rows, columns, depth), kernel_rows, kernel_columns, pool
        )
        last = index == len(shapes) - 1
        depth = channels if last else channels // PACKED
        out = np.empty(len(starts) // (pool * pool) * depth, np.int32)
        matrix = weights[: len(taps) * channels].reshape(len(taps), channels)
        mode = 0 if last else pool
        paired = channels - channels % (2 * LANES) if VECTORS == 2 else 0
        for channel in range(0, paired, 2 * LANES):
            _layer_part(values, starts, taps, matrix, affines, mode, channel, VECTORS, out)
        for channel in range(paired, channels, LANES):
            _layer_part(values, starts, taps, matrix, affines, mode, channel, 1, out)
        values, weights, affines = out, weights[matrix.size :], affines[2 * channels :]
    return values[: images * rows * columns * depth].view(np.float32).reshape(images, rows, columns, depth)
