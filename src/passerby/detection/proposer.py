"""The dense network's scan of a frame."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Pixels
from passerby.detection.areas import Areas
from passerby.detection.exposure import brighten, gain_for
from passerby.detection.pyramid import Pyramid, octave_for
from passerby.detection.scales import Ladder
from passerby.detection.tiles import Tile, tiles
from passerby.nets.heads import GATE, Band, pointed
from passerby.nets.network import Network
from passerby.resample import CHANNELS, resample
from passerby.simd.jit import kernel
from passerby.workers import in_parallel


@kernel
def _gated(
    values: Floats, gate: float, top: int, left: int, stride: float, height: float, largest: float
) -> Floats:
    """For each cell that passes: its centre in the frame, `height`, `largest`, and then its values."""
    (rows, columns, channels), count = values.shape, 0
    for row in range(rows):
        for column in range(columns):
            count += values[row, column, GATE] >= gate
    cells, count = np.empty((count, 4 + channels)), 0
    for row in range(rows):
        for column in range(columns):
            if values[row, column, GATE] >= gate:
                cells[count, 0], cells[count, 1] = (left + column + 0.5) * stride, (top + row + 0.5) * stride
                cells[count, 2], cells[count, 3] = height, largest
                for channel in range(channels):
                    cells[count, 4 + channel] = values[row, column, channel]
                count += 1
    return cells


@dataclass(frozen=True, eq=False)
class Proposer:
    network: Network
    bands: tuple[Band, ...]  # the smallest people's first
    ladder: Ladder
    aspect: float  # the width : height that the heads' offsets are measured from
    gate: float  # the linear score that a cell needs to go on to the vote
    easing: float = 0.0  # how much the gate falls with the log of the height, since tall windows are few
    exposure: float = 0.0  # the mean level to which darker frames are brightened

    def __post_init__(self) -> None:
        if not self.bands or {band.output for band in self.bands} - set(self.network.graph.outputs):
            raise ValueError("the bands do not name the network's outputs")

    def propose(self, pyramid: Pyramid, low: float, high: float, areas: Areas) -> tuple[Boxes, Floats]:
        """The box and vote of each cell that passes the gate, best first, however the work was cut."""
        frame = pyramid.rows, pyramid.columns
        work = [
            tile
            for level in self.ladder.levels(self.bands, *frame, low, high)
            for tile in tiles(self.network.graph, level, areas, frame, pyramid.threads)
        ]
        if work:
            pyramid.octave(octave_for(1 / work[-1].level.zoom))
        gain = gain_for(pyramid.octave(0), self.exposure) if work else 1.0
        parts = in_parallel(lambda tile: self._scan(pyramid, tile, gain), work, pyramid.threads)
        found = [
            self._voted(output, np.concatenate(cells))
            for output in self.network.graph.outputs
            if (cells := [part[output] for part in parts if output in part])
        ]
        best = np.concatenate([np.empty((0, 5)), *found])
        best = best[np.lexsort((best[:, 0], best[:, 1], -best[:, 4]))]
        return best[:, :4], best[:, 4]

    def _voted(self, output: str, cells: Floats) -> Floats:
        """Rows of a box and its vote."""
        centres, heights, largest, values = cells[:, :2], cells[:, 2:3], cells[:, 3], cells[:, 4:]
        people = pointed(centres, heights, values, self.aspect)
        return np.column_stack([people, self.network.exemplars[output].vote(values)])[
            boxes.sizes(people) <= largest
        ]

    def _scan(self, pyramid: Pyramid, tile: Tile, gain: float) -> dict[str, Floats]:
        """Each head's cells that pass the gate."""
        graph, level = self.network.graph, tile.level
        octave, (more_rows, more_columns) = octave_for(1 / level.zoom), graph.margins[level.bands[0].output]
        grid = np.array([-more_columns / 2, -more_rows / 2, 1, 1]) / (level.zoom * 2**octave)

        def pixels(top: int, left: int, rows: int, columns: int) -> Pixels:
            out = np.empty((1, rows, columns, CHANNELS), np.uint8)
            resample(pyramid.octave(octave), grid, top, left, out[0])
            return brighten(out, gain)

        outputs, found = self.network.run(pixels, tile.bounds, tile.wanted), {}
        for band in (band for band in level.bands if band.output in outputs):
            (top, left, values), height = outputs[band.output], band.person / level.zoom
            gate = self.gate - self.easing * math.log(min(max(height, 16), 100) / 16)
            stride = graph.strides[band.output] / level.zoom
            found[band.output] = _gated(values[0], gate, top, left, stride, height, level.dropped)
        return found
