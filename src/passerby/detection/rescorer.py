"""The second network, which judges one candidate at a time, centred and at one size."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Pixels
from passerby.detection.pyramid import Pyramid, Window
from passerby.nets.heads import pointed
from passerby.nets.network import Network
from passerby.resample import CHANNELS, to_bytes
from passerby.simd.jit import kernel
from passerby.simd.lanes import LANES, convert, lane, load, splat, store
from passerby.workers import in_parallel, slices

CONTRAST, CONTRAST_FLOOR = 48.0, 8.0  # grey levels; the floor keeps flat windows from becoming pure noise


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


@dataclass(frozen=True, eq=False)
class Rescorer:
    network: Network
    window: Window
    aspect: float  # the width : height that its offsets are measured from
    normalises: bool = True  # each window's brightness and contrast
    looks: int = 1  # a second look is in a mirror, so that it errs differently
    trust: float = 0.5  # its share in the box; the rest is the box that it was given

    def __post_init__(self) -> None:
        if len(self.network.graph.outputs) != 1 or self.window.rows % 2 or self.window.columns % 2:
            raise ValueError("a rescorer has one output, and a window with even sides")

    def assess(self, windows: Pixels) -> tuple[Floats, Floats]:
        """The vote and the outputs for each of (n, rows, columns, 4) windows."""
        ((name, outputs),) = self.network(normalised(windows) if self.normalises else windows).items()
        return self.network.exemplars[name].vote(outputs[:, 0, 0]), outputs[:, 0, 0]

    def look(self, pyramid: Pyramid, people: Boxes, mirrored: bool = False) -> tuple[Boxes, Floats]:
        """A better box for each candidate, and its vote."""
        if not len(people):
            return people, np.empty(0)
        parts = in_parallel(
            lambda part: self.assess(pyramid.windows(self.window, people[part], mirrored)),
            slices(len(people), pyramid.threads, 16, 64),
            pyramid.threads,
        )
        votes, outputs = (np.concatenate(part) for part in zip(*parts, strict=True))
        moves = pointed(np.zeros(2), boxes.sizes(people)[:, None], outputs, self.aspect)
        if mirrored:
            moves = moves[:, [2, 1, 0, 3]] * [-1, 1, -1, 1]
        return people + self.trust * (np.tile(boxes.centres(people), 2) + moves - people), votes
