"""The convolutional F-DML model at work: on every window of a pyramid level, or on single windows."""

import math
from typing import Any

import numpy as np

from passerby.arrays import Floats, Integers, Pixels
from passerby.fdml.convolution import forward
from passerby.resample import CHANNELS, resample, to_bytes
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import LANES, convert, lane, load, splat, store

# A network's outputs: a linear score that rejects most windows before the vote, the offsets of the person's
# box (across, down, log width, log height), and the point in the learned metric's space.
GATE, OFFSETS, EMBEDDING = 0, 1, 5
WINDOWS_AT_ONCE = 16  # keeps every layer's values in the second-level cache
CONTRAST, CONTRAST_FLOOR = 48.0, 8.0  # grey levels; the floor keeps flat windows from becoming pure noise


@inline
def _log_sum_exp(values: Floats, first: int, last: int) -> float:
    largest = values[first]
    for index in range(first, last):
        largest = max(largest, values[index])
    weight = np.float32(0)
    for index in range(first, last):
        if values[index] - largest > -12:
            weight += math.exp(values[index] - largest)
    return largest + math.log(weight)


@inline
def _vote(outputs: Floats, at: int, exemplars: Floats, people: int, closeness: Floats) -> float:
    """`vote.vote_margin` for the window whose outputs start at `at`. Exemplars are columns, people first."""
    dimensions, count = exemplars.shape
    for first in range(0, count, LANES):
        squares = splat(np.float32(0), LANES)
        for dimension in range(dimensions):
            apart = load(exemplars, dimension * count + first, LANES) - outputs[at + EMBEDDING + dimension]
            squares += apart * apart
        store(closeness, first, squares * -0.5)
    return _log_sum_exp(closeness, np.int64(0), people) - _log_sum_exp(closeness, people, count)


@kernel
def scan(
    source: Pixels,
    grids: Floats,
    tiles: Integers,
    window: Any,
    layers: Any,
    exemplars: Floats,
    people: int,
    gates: Floats,
) -> Floats:
    """Windows that pass their tile's gate, as rows of (tile, row, column, margin, four offsets).

    Tile i is resampled from `source` on `grids[i]`, and holds the windows in `tiles[i]`: first row, first
    column, last row and last column, the last ones excluded. `window` is (rows, columns, stride).
    """
    stride = window[2]
    closeness = np.empty(exemplars.shape[1], np.float32)
    found = [np.float32(0)][:0]
    for tile in range(len(tiles)):
        top, left, bottom, right = tiles[tile]
        rows, columns = (bottom - top - 1) * stride + window[0], (right - left - 1) * stride + window[1]
        pixels = np.empty((1, rows, columns, CHANNELS), np.uint8)
        resample(source, grids[tile], top * stride, left * stride, pixels[0])
        result = forward(layers[0], layers[1], layers[2], pixels)
        outputs, width, depth = result.reshape(-1), result.shape[2], result.shape[3]
        for index in range(result.shape[1] * width):
            if outputs[np.uint64(index * depth + GATE)] >= gates[tile]:
                for place in (tile, top + index // width, left + index % width):
                    found.append(np.float32(place))
                found.append(np.float32(_vote(outputs, index * depth, exemplars, people, closeness)))
                for offset in range(OFFSETS, EMBEDDING):
                    found.append(outputs[index * depth + offset])
    return np.array(found).reshape(-1, 8)


@kernel
def normalised(windows: Pixels) -> Pixels:
    """Windows with their mean colour moved to mid-grey and their contrast evened out."""
    out = np.empty_like(windows)
    size = windows.shape[1] * windows.shape[2] * CHANNELS  # a multiple of the lanes: both sides are even
    moments = np.empty(LANES, np.float32)
    for first in range(0, windows.size, size):
        sums = squares = splat(np.int32(0), LANES)
        for at in range(first, first + size, LANES):
            values = convert(load(windows, at, LANES), np.int32)
            sums, squares = sums + values, squares + values * values
        variance = 0.0
        for channel in range(CHANNELS):
            mean = square = 0.0
            for index in range(channel, LANES, CHANNELS):
                mean += lane(sums, index) * CHANNELS / size
                square += lane(squares, index) * CHANNELS / size
            for index in range(channel, LANES, CHANNELS):
                moments[index] = mean
            variance += (square - mean * mean) / 3 if channel < 3 else 0.0
        means, gain = load(moments, 0, LANES), CONTRAST / (math.sqrt(max(variance, 0.0)) + CONTRAST_FLOOR)
        for at in range(first, first + size, LANES):
            store(out, at, to_bytes((convert(load(windows, at, LANES), np.float32) - means) * gain + 128))
    return out


@kernel
def assess(windows: Pixels, normalise: bool, layers: Any, exemplars: Floats, people: int) -> Floats:
    """Each window's outputs, followed by its vote's margin."""
    depth = layers[0][-1, 2]
    assessed = np.empty((len(windows), depth + 1), np.float32)
    closeness = np.empty(exemplars.shape[1], np.float32)
    for first in range(0, len(windows), WINDOWS_AT_ONCE):
        batch = windows[first : first + WINDOWS_AT_ONCE]
        outputs = forward(layers[0], layers[1], layers[2], normalised(batch) if normalise else batch).reshape(
            -1
        )
        for index in range(len(batch)):
            for output in range(depth):
                assessed[first + index, output] = outputs[index * depth + output]
            assessed[first + index, depth] = _vote(outputs, index * depth, exemplars, people, closeness)
    return assessed
