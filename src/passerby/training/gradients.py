"""The forward and backward passes of a layer in floats.

XLA runs such small convolutions at a fifth of the core's speed, so they use detection's inner loop instead.
A test holds the gradients equal to JAX's.
"""

from typing import Any

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.fdml.convolution import offsets
from passerby.simd.dot import BLOCK, VECTORS, block_product
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import LANES, load, maximum, splat, sqrt, store, where

POSITIONS_AT_ONCE = 2048  # keeps a chunk's values in the second-level cache
VARIANCE_FLOOR = 1e-5


@inline
def _add_part(
    values: Floats,
    starts: Any,
    taps: Any,
    weights: Floats,
    channel: int,
    vectors: int,
    out: Any,
    rows: Any,
    columns: Any,
) -> None:
    for first in range(0, len(rows), BLOCK):
        sums = block_product(values, starts, first, taps, weights, channel, vectors)
        for vector in range(len(sums) // BLOCK):
            for start in range(BLOCK):
                if first + start < len(rows):
                    at = rows[first + start] + columns[channel + vector * LANES]
                    store(out, at, load(out, at, LANES) + sums[vector * BLOCK + start])


@kernel
def _add_product(
    values: Floats, starts: Any, taps: Any, weights: Floats, out: Floats, rows: Any, columns: Any
) -> None:
    """out[rows[i] + columns[c]] += sum over j of values[starts[i] + taps[j]] * weights[j, c]"""
    padded = np.zeros(len(rows) + BLOCK, np.uint32)
    for index in range(len(rows)):
        padded[index] = starts[index]
    channels = weights.shape[1]
    paired = channels - channels % (2 * LANES) if VECTORS == 2 else 0
    for channel in range(0, paired, 2 * LANES):
        _add_part(values, padded, taps, weights, channel, VECTORS, out, rows, columns)
    for channel in range(paired, channels, LANES):
        _add_part(values, padded, taps, weights, channel, 1, out, rows, columns)


@kernel
def _tables(shape: Any, geometry: Any, channels: int) -> Any:
    """Offsets for one chunk of images: into its inputs, and into its sums before pooling."""
    images, rows, columns, depth = shape
    chunk = min(max(POSITIONS_AT_ONCE // (rows * columns), 1 + 64 // (rows * columns)), images)
    starts, taps, out_rows, out_columns = offsets(
        (chunk, rows, columns, depth), geometry[0], geometry[1], geometry[2]
    )
    lanes = np.arange(channels).astype(np.uint32)
    places = (np.arange(max(len(starts), len(taps))) * channels).astype(np.uint32)
    return chunk, starts, taps, places, lanes, out_rows, out_columns


@kernel
def convolve(inputs: Floats, weights: Floats, geometry: Any) -> tuple[Floats, Floats]:
    """Convolve (images, rows, columns, depth) and pool. `geometry` is (kernel rows, kernel columns, pool).

    Also returns which of each pooled cell's sums was the largest.
    """
    channels, cell = weights.shape[1], geometry[2] ** 2
    chunk, starts, taps, places, lanes, rows, columns = _tables(inputs.shape, geometry, channels)
    out = np.zeros((len(inputs), rows, columns, channels), np.float32)
    winners = np.empty(out.size if cell > 1 else 0, np.float32)
    for first in range(0, len(inputs), chunk):
        values, part = inputs[first : first + chunk].reshape(-1), out[first : first + chunk].reshape(-1)
        sums = part if cell == 1 else np.zeros(len(part) * cell, np.float32)
        _add_product(values, starts, taps, weights, sums, places[: len(sums) // channels], lanes)
        for position in range(len(part) // channels if cell > 1 else 0):
            for lane in range(0, channels, LANES):
                best, winner = (
                    load(sums, position * cell * channels + lane, LANES),
                    splat(np.float32(0), LANES),
                )
                for index in range(1, cell):
                    other = load(sums, (position * cell + index) * channels + lane, LANES)
                    best, winner = maximum(best, other), where(other > best, index, winner)
                store(part, position * channels + lane, best)
                store(winners, (first * rows * columns + position) * channels + lane, winner)
    return out, winners


@kernel
def convolve_backward(
    inputs: Floats, transposed: Floats, geometry: Any, winners: Integers, slopes: Floats, to_inputs: bool
) -> tuple[Floats, Floats]:
    """The gradients of the weights and, if asked, of the inputs, from the `slopes` of `convolve`'s output."""
    channels, cell = len(transposed), geometry[2] ** 2
    chunk, starts, taps, places, lanes, rows, columns = _tables(inputs.shape, geometry, channels)
    of_weights = np.zeros((len(taps), channels), np.float32)
    of_inputs = np.zeros(inputs.shape if to_inputs else (0, 0, 0, 0), np.float32)
    for first in range(0, len(inputs), chunk):
        values, part = inputs[first : first + chunk].reshape(-1), slopes[first : first + chunk].reshape(-1)
        spread = part if cell == 1 else np.empty(len(part) * cell, np.float32)
        for position in range(len(part) // channels if cell > 1 else 0):
            for lane in range(0, channels, LANES):
                slope = load(part, position * channels + lane, LANES)
                winner = load(winners, (first * rows * columns + position) * channels + lane, LANES)
                for index in range(cell):
                    won = (winner >= index) & (winner <= index)
                    store(spread, (position * cell + index) * channels + lane, where(won, slope, 0))
        used = starts[: len(spread) // channels]
        _add_product(
            values,
            taps,
            used,
            spread.reshape(-1, channels),
            of_weights.reshape(-1),
            places[: len(taps)],
            lanes,
        )
        if to_inputs:
            _add_product(
                spread, places, lanes, transposed, of_inputs[first : first + chunk].reshape(-1), used, taps
            )
    return of_weights, of_inputs


@kernel
def normalise(sums: Floats, shift: Floats) -> tuple[Floats, Floats, Floats]:
    """Standardise each channel of `sums` in place. Returns the shifted ReLU, means and 1 / deviations."""
    channels, count = len(shift), sums.size // len(shift)
    out, means, gains = np.empty_like(sums), np.zeros_like(shift), np.zeros_like(shift)
    for lane in range(0, channels, LANES):
        first = second = splat(np.float32(0), LANES)
        origin = load(sums, lane, LANES)  # moments about a sample, since those about zero cancel
        for at in range(lane, sums.size, channels):
            value = load(sums, at, LANES) - origin
            first, second = first + value, second + value * value
        first = first / count
        mean, gain = first + origin, 1 / sqrt(maximum(second / count - first * first, 0) + VARIANCE_FLOOR)
        store(means, lane, mean)
        store(gains, lane, gain)
        for at in range(lane, sums.size, channels):
            standard = (load(sums, at, LANES) - mean) * gain
            store(sums, at, standard)
            store(out, at, maximum(standard + load(shift, lane, LANES), 0))
    return out, means, gains


@kernel
def normalise_backward(standard: Floats, shift: Floats, gains: Floats, slopes: Floats) -> Floats:
    """Turn the `slopes` of `normalise`'s output into its input's, in place. Returns the shift's gradient."""
    channels, count = len(shift), slopes.size // len(shift)
    of_shift = np.empty_like(shift)
    for lane in range(0, channels, LANES):
        floor, gain = 0 - load(shift, lane, LANES), load(gains, lane, LANES)
        plain = weighted = splat(np.float32(0), LANES)
        for at in range(lane, slopes.size, channels):
            value = load(standard, at, LANES)
            slope = where(value > floor, load(slopes, at, LANES), 0)
            plain, weighted = plain + slope, weighted + slope * value
        store(of_shift, lane, plain)
        plain, weighted = plain / count, weighted / count
        for at in range(lane, slopes.size, channels):
            value = load(standard, at, LANES)
            store(
                slopes,
                at,
                (where(value > floor, load(slopes, at, LANES), 0) - plain - value * weighted) * gain,
            )
    return of_shift
