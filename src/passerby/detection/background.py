"""A fixed camera's empty scene, and what differs from it."""

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Integers, Pixels
from passerby.detection.pyramid import Pyramid, octave_for
from passerby.resample import CHANNELS, resized
from passerby.simd.jit import kernel
from passerby.simd.lanes import LANES, convert, load, maximum, minimum, reinterpret, splat, store, where

CHANGE = 15  # grey levels, in any channel
# Where a pixel flickers, as at sharp edges and in leaves, a change must be so many times its median one.
NOISE_FACTOR, NOISIEST = 3, 80
UPHEAVAL = 0.4  # when this share of the frame changes, the light or the camera did
BYTES = LANES * CHANNELS
CELL = 4  # background pixels a side in the grid where changes are grouped
LEAST_CHANGED = 2  # pixels of a cell


@kernel
def _compare(frame: Pixels, background: Pixels, noise: Pixels, shielded: Pixels, sums: Integers) -> None:
    """Fill `sums` with the integral image of the changed pixels, and move the background toward the frame."""
    rows, columns = shielded.shape
    changed = np.zeros(shielded.size, np.uint8)
    for pixel in range(0, shielded.size - LANES + 1, LANES):  # a few pixels in the last corner go unwatched
        new, old = load(frame, pixel * CHANNELS, BYTES), load(background, pixel * CHANNELS, BYTES)
        apart, is_shielded = maximum(new, old) - minimum(new, old), load(shielded, pixel, LANES) > 0
        channels = reinterpret(apart, np.uint32)
        most = convert(
            maximum(maximum(channels & 255, (channels >> 8) & 255), (channels >> 16) & 255), np.uint8
        )
        usual = load(noise, pixel, LANES)
        store(changed, pixel, where(most > usual, splat(np.uint8(1), LANES), 0))
        # Steps of one level follow a median. The small share on top clears ghosts sooner.
        step = reinterpret(minimum(apart, (apart >> 6) + 1), np.uint32)
        step = reinterpret(where(is_shielded, 0, step), np.uint8)
        store(background, pixel * CHANNELS, where(new > old, old + step, old - step))
        is_noisier = minimum(most, NOISIEST) * NOISE_FACTOR > usual
        learned = where(is_noisier, minimum(usual + 1, NOISIEST), maximum(usual - 1, CHANGE))
        store(noise, pixel, where(is_shielded, usual, learned))
    for row in range(rows):
        running, line, above, below = 0, changed[row * columns :], sums[row, 1:], sums[row + 1, 1:]
        for column in range(columns):
            running += line[column]
            below[column] = above[column] + running


@kernel
def _patches(sums: Integers, cleared: Integers) -> Integers:
    """Each connected group of changed cells that are not `cleared`: its bounds, and its changed pixels."""
    rows, columns = -(-(sums.shape[0] - 1) // CELL), -(-(sums.shape[1] - 1) // CELL)
    counts = np.zeros((rows + 2, columns + 2), np.int64)  # with a border, so that every cell has neighbours
    for row in range(rows):
        above, below = sums[row * CELL], sums[min((row + 1) * CELL, len(sums) - 1)]
        for column in range(columns):
            left, right = column * CELL, min((column + 1) * CELL, len(above) - 1)
            counts[row + 1, column + 1] = below[right] - below[left] - above[right] + above[left]
    for box in cleared:
        counts[box[1] + 1 : box[3] + 1, box[0] + 1 : box[2] + 1] = 0
    patches, waiting, count = (
        np.empty((counts.size // 4 + 1, 5), np.int64),
        np.empty(counts.size, np.int64),
        0,
    )
    flat, pitch = counts.ravel(), columns + 2
    for seed in range(len(flat)):
        if flat[seed] < LEAST_CHANGED:
            continue
        left, top, right, bottom, pixels, waiting[0], depth = columns, rows, 0, 0, flat[seed], seed, 1
        flat[seed] = 0
        while depth:
            depth -= 1
            cell = waiting[depth]
            row, column = cell // pitch, cell % pitch
            left, top, right, bottom = (
                min(left, column - 1),
                min(top, row - 1),
                max(right, column),
                max(bottom, row),
            )
            for step in range(9):
                near = cell + (step // 3 - 1) * pitch + step % 3 - 1
                if flat[near] >= LEAST_CHANGED:
                    pixels, flat[near], waiting[depth], depth = pixels + flat[near], 0, near, depth + 1
        for index, value in enumerate((left, top, right, bottom, pixels)):
            patches[count, index] = value
        count += 1
    return patches[:count]


class Background:
    """A running median of the frames, at the least resolution that still shows the shortest people."""

    def __init__(self, pyramid: Pyramid, low: float, noise: Pixels | None = None) -> None:
        self.frame_size = pyramid.rows, pyramid.columns
        self.octave = octave_for(min(low / 6, pyramid.rows / 240))
        self.pixels = self._reduced(pyramid).copy()
        self.noise = np.full(self.pixels.shape[:2], CHANGE, np.uint8) if noise is None else noise.copy()
        self.upheaval = False
        self._sums = np.zeros((self.pixels.shape[0] + 1, self.pixels.shape[1] + 1), np.int32)

    def _reduced(self, pyramid: Pyramid) -> Pixels:
        frame = pyramid.octave(self.octave)
        return frame if self.octave else resized(frame, self.frame_size)

    def _cells(self, people: Boxes) -> Integers:
        return boxes.clipped((people / 2**self.octave).round(), *self.pixels.shape[1::-1]).astype(int)

    def update(self, pyramid: Pyramid, people: Boxes) -> None:
        """Note what differs in this frame, and learn it, except where `people` stand."""
        frame, shielded = self._reduced(pyramid), np.zeros(self.pixels.shape[:2], np.uint8)
        for left, top, right, bottom in self._cells(people).tolist():
            shielded[top:bottom, left:right] = 1
        _compare(frame, self.pixels, self.noise, shielded, self._sums)
        self.upheaval = self.changed_share > UPHEAVAL
        if self.upheaval:
            # Start again from this frame. What lies behind people is unknown, so it is made to differ.
            self.pixels = np.where(shielded[..., None], frame ^ 128, frame)
            _compare(frame, self.pixels, self.noise, shielded, self._sums)

    @property
    def changed_share(self) -> float:
        return self._sums[-1, -1] / (self.pixels.shape[0] * self.pixels.shape[1])

    def changed(self, people: Boxes) -> Floats:
        """The share of each box that differs from the background."""
        cells, sums = self._cells(people), self._sums
        left, top, right, bottom = cells.T
        inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return inside / np.maximum((right - left) * (bottom - top), 1)

    def patches(self, low: float, besides: Boxes | None = None) -> Boxes:
        """The bounds of each connected patch of change that could be part of a person."""
        cleared = np.empty((0, 4), int) if besides is None else (self._cells(besides) + CELL // 2) // CELL
        patches = _patches(self._sums, cleared)
        return patches[patches[:, 4] * 4**self.octave >= 0.08 * low**2, :4] * float(CELL * 2**self.octave)
