"""A part of a picture as another camera would see it: zoomed, mirrored, turned, or from above."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from passerby.arrays import Boxes, Floats, Pixels
from passerby.resample import CHANNELS, resample, to_bytes
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import convert, load, store

OVERSAMPLING = 1.4  # before a warp, whose own interpolation would otherwise blur
# People fill their boxes a little more than an ellipse does. A turned box's corners would be far too wide.
_AROUND = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_OUTLINE = np.sign(_circle := np.c_[np.cos(_AROUND), np.sin(_AROUND)]) * np.abs(_circle) ** 0.8


def _outlines(boxes: Boxes) -> Floats:
    near, far = boxes[:, None, :2], boxes[:, None, 2:]
    return (near + far) / 2 + (far - near) / 2 * _OUTLINE


def _bounds(outlines: Floats) -> Boxes:
    return np.concatenate([outlines.min(axis=1), outlines.max(axis=1)], axis=1)


@inline
def _pixel(image: Pixels, at: int) -> Any:
    return convert(load(image, at, CHANNELS), np.float32)


@kernel
def _warp(source: Pixels, inverse: Floats, tilt: float, out: Pixels) -> None:
    """Sample `source` bilinearly. Both pictures' centres are the origin."""
    (height, width), (rows, columns) = source.shape[:2], out.shape[:2]
    pitch = width * CHANNELS
    for row in range(rows):
        down = row + 0.5 - rows / 2
        for column in range(columns):
            across = column + 0.5 - columns / 2
            x, y = (
                inverse[0, 0] * across + inverse[0, 1] * down,
                inverse[1, 0] * across + inverse[1, 1] * down,
            )
            depth = 1 / max(1 - tilt * y, 0.25)
            x = min(max(x * depth + (width - 1) / 2, 0.0), width - 1.001)
            y = min(max(y * depth + (height - 1) / 2, 0.0), height - 1.001)
            at = int(y) * pitch + int(x) * CHANNELS
            upper, lower = _pixel(source, at), _pixel(source, at + pitch)
            upper += (_pixel(source, at + CHANNELS) - upper) * (x - int(x))
            lower += (_pixel(source, at + pitch + CHANNELS) - lower) * (x - int(x))
            store(out, (row * columns + column) * CHANNELS, to_bytes(upper + (lower - upper) * (y - int(y))))


@dataclass(frozen=True)
class View:
    """In order: move `centre` to the origin, zoom, tilt, mirror, turn."""

    centre: tuple[float, float]
    zoom: tuple[float, float]  # across, down
    mirrored: bool = False
    angle: float = 0.0
    tilt: float = 0.0  # how much further away each lower row is, as when looking down on someone near

    @property
    def _turn(self) -> Floats:
        cos, sin, side = math.cos(self.angle), math.sin(self.angle), -1 if self.mirrored else 1
        return np.array([[side * cos, -sin], [side * sin, cos]])

    def _zoomed(self, picture: Pixels, rows: int, columns: int, detail: float) -> Pixels:
        across, down = 1 / (self.zoom[0] * detail), 1 / (self.zoom[1] * detail)
        grid = np.array(
            [self.centre[0] - across * columns / 2, self.centre[1] - down * rows / 2, across, down]
        )
        out = np.empty((rows, columns, CHANNELS), np.uint8)
        resample(picture, grid, 0, 0, out)
        return out

    def of(self, picture: Pixels, rows: int, columns: int) -> Pixels:
        """What is seen of a `frozen` picture."""
        if not (self.angle or self.tilt):
            out = self._zoomed(picture, rows, columns, 1)
            return out.view(np.uint32)[:, ::-1].copy().view(np.uint8) if self.mirrored else out
        detail = min(max(1 / min(self.zoom), 1), OVERSAMPLING)
        inverse = self._turn.T * detail
        width, height = np.abs(inverse) @ (columns, rows)
        reach = 1 / max(1 - self.tilt / detail * height / 2, 0.5)
        source = self._zoomed(picture, int(height * reach) + 3, int(width * reach) + 3, detail)
        out = np.empty((rows, columns, CHANNELS), np.uint8)
        _warp(source, np.ascontiguousarray(inverse), self.tilt / detail, out)
        return out

    def boxes(self, boxes: Boxes, rows: int, columns: int) -> Boxes:
        """Where the people in these boxes are seen."""
        points = (_outlines(boxes) - self.centre) * self.zoom
        if self.tilt:
            points /= np.maximum(1 + self.tilt * points[..., 1:], 0.25)
        return _bounds(points @ self._turn.T + (columns / 2, rows / 2))

    def origins(self, boxes: Boxes, rows: int, columns: int) -> Boxes:
        """Where people who are seen in these boxes are in the picture. For a view without tilt."""
        return _bounds((_outlines(boxes) - (columns / 2, rows / 2)) @ self._turn / self.zoom + self.centre)
