"""F-DML behind a small convolutional map, in the 8-bit form that detection runs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Integers, Pixels
from passerby.fdml import scan
from passerby.fdml.convolution import PACKED
from passerby.resample import CHANNELS, frozen
from passerby.simd.dot import LARGEST_WEIGHT, aligned
from passerby.simd.lanes import LANES


class Window(NamedTuple):
    """The pixels that a model looks at, and the size of the person in their centre."""

    rows: int
    columns: int
    person: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def centre(self) -> Boxes:
        """A square as tall as the person, in their place."""
        return boxes.around(np.array([[self.columns, self.rows]]) / 2, np.array([self.person]), 1)

    def around(self, people: Boxes) -> Boxes:
        """The window that frames each person."""
        height = boxes.heights(people) * (self.rows / self.person)
        return boxes.around(boxes.centres(people), height, self.columns / self.rows)


@dataclass(frozen=True, eq=False)
class Layer:
    """An unpadded convolution, max-pooling, then `scale * sum + bias`; all but the last cut to 0..255."""

    weights: Integers  # (kernel rows, kernel columns, inputs, channels), int8
    scale: Floats
    bias: Floats
    pool: int


class Assessment(NamedTuple):
    margin: Floats  # the log-odds of the exemplars' vote
    gate: Floats
    offsets: Floats
    embedding: Floats


@dataclass(frozen=True, eq=False)
class Network:
    """The map, the metric (its last layer) and the exemplars that vote."""

    window: Window
    layers: tuple[Layer, ...]
    exemplars: Floats  # (count, dimensions), people first
    people: int  # how many of the exemplars are people
    normalises: bool  # each window's brightness and contrast; such a network cannot scan densely

    def __post_init__(self) -> None:
        """The kernels check no bounds, so a damaged model has to be stopped here."""
        rows, columns, depth = float(self.window.rows), float(self.window.columns), CHANNELS
        sound = rows % 2 == columns % 2 == 0 and 0 < self.window.person <= rows and len(self.layers) > 0
        for layer in self.layers:
            kernel_rows, kernel_columns, inputs, channels = layer.weights.shape
            sound &= inputs == depth and channels % LANES == 0 and layer.pool in (1, 2)
            sound &= (
                layer.weights.dtype == np.int8 and np.abs(layer.weights.astype(int)).max() <= LARGEST_WEIGHT
            )
            sound &= layer.scale.shape == layer.bias.shape == (channels,)
            rows, columns = (rows - kernel_rows + 1) / layer.pool, (columns - kernel_columns + 1) / layer.pool
            sound &= rows >= 1 and columns >= 1 and rows % 1 == columns % 1 == 0
            depth = channels
        count, dimensions = self.exemplars.shape
        sound &= dimensions == depth - scan.EMBEDDING and count % LANES == 0 and 0 < self.people < count
        if not (sound and rows == columns == 1 and self.layers[-1].pool == 1):
            raise ValueError("the network's layers do not fit together")

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_arrays, (self.arrays(),)

    @property
    def stride(self) -> int:
        return math.prod(layer.pool for layer in self.layers)

    @cached_property
    def _flat(self) -> tuple[Any, Floats, int]:
        shapes = [(*layer.weights.shape[:2], len(layer.scale), layer.pool) for layer in self.layers]
        packed = [layer.weights.reshape(-1, PACKED, len(layer.scale)).mT.ravel() for layer in self.layers]
        affines = [part for layer in self.layers for part in (layer.scale, layer.bias)]
        layers = (
            np.array(shapes),
            aligned(np.concatenate(packed).view(np.int32)),
            np.concatenate(affines, dtype=np.float32),
        )
        return layers, np.array(self.exemplars.T, np.float32, order="C"), self.people

    def assess(self, windows: Pixels) -> Assessment:
        """Judge (n, rows, columns, 4) windows."""
        if windows.shape[1:] != (*self.window.shape, CHANNELS):
            raise ValueError(f"expected windows of {(*self.window.shape, CHANNELS)}, got {windows.shape[1:]}")
        outputs = scan.assess(np.require(windows, np.uint8, ["C", "W"]), self.normalises, *self._flat)
        offsets, embedding = outputs[:, scan.OFFSETS : scan.EMBEDDING], outputs[:, scan.EMBEDDING : -1]
        return Assessment(outputs[:, -1], outputs[:, scan.GATE], offsets, embedding)

    def scan(
        self, image: Pixels, grids: Floats, tiles: Integers, gates: Floats
    ) -> tuple[Integers, Floats, Floats]:
        """The (tile, row, column), margin and offsets of each window that passes the gate."""
        window = (*self.window.shape, self.stride)
        found = scan.scan(frozen(image), grids, tiles, window, *self._flat, gates)
        return found[:, :3].astype(int), found[:, 3], found[:, 4:]

    def arrays(self) -> dict[str, Any]:
        arrays = {
            "window": np.array(self.window, float),
            "exemplars": self.exemplars,
            "people": np.array([self.people]),
            "normalises": np.array([self.normalises]),
            "pools": np.array([layer.pool for layer in self.layers]),
        }
        for index, layer in enumerate(self.layers):
            arrays |= {
                f"{index}.weights": layer.weights,
                f"{index}.scale": layer.scale,
                f"{index}.bias": layer.bias,
            }
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Network:
        rows, columns, person = arrays["window"].tolist()
        layers = tuple(
            Layer(arrays[f"{index}.weights"], arrays[f"{index}.scale"], arrays[f"{index}.bias"], int(pool))
            for index, pool in enumerate(arrays["pools"])
        )
        window = Window(int(rows), int(columns), person)
        return cls(
            window,
            layers,
            arrays["exemplars"],
            int(arrays["people"].item()),
            bool(arrays["normalises"].item()),
        )


def moved(people: Boxes, offsets: Floats, aspect: float) -> Boxes:
    """The boxes that a network's offsets point to, from the boxes whose windows it saw."""
    height, offsets = boxes.heights(people), offsets.clip(-0.7, 0.7)
    centre = boxes.centres(people) + offsets[:, :2] * height[:, None]
    return boxes.around(centre, height * np.exp(offsets[:, 3]), aspect * np.exp(offsets[:, 2]))
