"""The dense scan: where to look, cut into tiles of pyramid levels, and the candidates found there."""

import math
from itertools import pairwise

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Integers
from passerby.covariance import Cascade
from passerby.detection.pyramid import Pyramid, octaves_for
from passerby.fdml.network import Network, Window, moved
from passerby.resample import crops
from passerby.simd.jit import kernel
from passerby.workers import spread

LEVEL_STEP = 2 ** (1 / 3)  # box regression bridges the gaps
TALLEST = 1.25  # times the frame's height
OVERHANG = 0.3  # a person's centre is at least this share of their height inside the top and bottom edges
TILE = 96  # windows a side, at most: the layers' values then stay in the second-level cache
WINDOWS_A_TASK = 6000

# Where to search, as rows of (left, top, right, bottom, least height, greatest height): a box that holds
# people's centres, and the heights that they may have there.
Areas = Floats


def whole_frame(rows: int, columns: int, low: float, high: float) -> Areas:
    return np.array([[0, 0, columns, rows, low, high]], float)


def level_heights(rows: int, columns: int, low: float, high: float) -> Floats:
    """The height of the people whom each level looks for."""
    high = min(high, TALLEST * rows, 4 * columns)
    count = max(math.ceil(math.log(high / low, LEVEL_STEP)), 1) if high >= low else 0
    return low * LEVEL_STEP ** (np.arange(count) + 0.5)


@kernel
def _tiles(areas: Areas, heights: Floats, pitches: Floats, rows: int, columns: int) -> Integers:
    """Rows of (level, first row, first column, last row, last column), on lattices of window centres."""
    tiles = [0][:0]
    for level in range(len(heights)):
        height, pitch = heights[level], pitches[level]
        margin = min(OVERHANG * height, rows / 2)
        for area in range(len(areas)):
            left, top, right, bottom, low, high = areas[area]
            if height * math.sqrt(LEVEL_STEP) <= low or height / math.sqrt(LEVEL_STEP) > high * 1.0001:
                continue
            first_row, first_column = int(max(top, margin) / pitch), int(max(left, 0.0) / pitch)
            down = math.ceil(min(bottom, rows - margin + 1) / pitch) - first_row
            across = math.ceil(min(right, columns) / pitch) - first_column
            bands, strips = -(-down // TILE), -(-across // TILE)
            for band in range(bands):
                for strip in range(strips):
                    tiles.append(level)
                    for end in range(2):
                        tiles.append(first_row + down * (band + end) // bands)
                        tiles.append(first_column + across * (strip + end) // strips)
    return np.array(tiles).reshape(-1, 5)


def propose(
    network: Network, pyramid: Pyramid, heights: Floats, gates: Floats, areas: Areas, aspect: float
) -> tuple[Boxes, Floats]:
    """The regressed box and vote of each window that passes its level's gate."""
    steps = heights / network.window.person  # the frame's pixels in one of the level's
    pitches, octaves = steps * network.stride, octaves_for(steps)
    left, top = ((network.stride - side) / 2 for side in (network.window.columns, network.window.rows))
    grids = (steps / 2**octaves)[:, None] * [left, top, 1, 1]
    plan = _tiles(areas, heights, pitches, pyramid.rows, pyramid.columns)
    if not len(plan):
        return np.empty((0, 4)), np.empty(0)
    levels, tiles = plan[:, 0], np.ascontiguousarray(plan[:, 1:])
    pyramid.octave(octaves[levels[-1]])

    def scan(task: tuple[int, int]) -> tuple[Integers, Floats, Floats]:
        own = levels[slice(*task)]
        source = pyramid.octave(octaves[own[0]])
        places, margins, offsets = network.scan(source, grids[own], tiles[slice(*task)], gates[own])
        places[:, 0] = own[places[:, 0]]
        return places, margins, offsets

    # A task is a run of tiles from one octave; with several threads, a short one.
    work = (tiles[:, 2:] - tiles[:, :2]).prod(axis=1).cumsum() // WINDOWS_A_TASK * (pyramid.threads > 1)
    ends = [0, *(np.flatnonzero(np.diff(work + octaves[levels])) + 1).tolist(), len(plan)]
    found = spread(scan, list(pairwise(ends)), pyramid.threads)
    places, margins, offsets = (np.concatenate(part) for part in zip(*found, strict=True))
    level = places[:, 0]
    seen = boxes.around((places[:, :0:-1] + 0.5) * pitches[level, None], heights[level], aspect)
    return moved(seen, offsets, aspect), margins


def cascade_window(cascade: Cascade) -> Window:
    rows, columns = cascade.window
    return Window(rows, columns, 0.75 * rows)


def scan_with_cascade(
    cascade: Cascade, pyramid: Pyramid, heights: Floats, aspect: float
) -> tuple[Boxes, Floats]:
    """The box and score of each window that passes every stage, at a stride of one cell."""
    window, stride = cascade_window(cascade), cascade.cell

    def scan(height: float) -> tuple[Boxes, Floats]:
        step = height / window.person
        octave = int(octaves_for(np.array(step)))
        margin = np.array([window.columns / 2, window.rows / 2 - OVERHANG * window.person])
        size = np.ceil(np.array([pyramid.columns, pyramid.rows]) / step + 2 * margin).astype(int)
        bounds = np.r_[-margin, size - margin] * step / 2**octave
        level = crops(pyramid.octave(octave), bounds[None], (size[1], size[0]))[0]
        scores = cascade.scan(level, stride, graded=False)
        places = np.argwhere(np.isfinite(scores))
        centres = (places[:, ::-1] * stride + np.array([window.columns, window.rows]) / 2 - margin) * step
        return boxes.around(centres, np.full(len(places), height), aspect), scores[*places.T]

    # Nothing regresses these boxes, so the levels lie twice as close.
    found = spread(
        scan, np.outer(heights, LEVEL_STEP ** np.array([-0.25, 0.25])).ravel().tolist(), pyramid.threads
    )
    return np.vstack([np.empty((0, 4)), *(each[0] for each in found)]), np.hstack(
        [[], *(each[1] for each in found)]
    )
