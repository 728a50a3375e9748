"""A graph with 8-bit weights: the form that detection runs and that model files hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from passerby.arrays import Floats, Integers, Pixels
from passerby.nets import kernels
from passerby.nets.graph import MID_GREY, PIXELS, Graph
from passerby.nets.heads import EMBEDDING, Exemplars
from passerby.resample import CHANNELS
from passerby.simd.dot import LARGEST_RUN, LARGEST_WEIGHT, run_peaks
from passerby.simd.memory import aligned_copy

Region = tuple[int, int, int, int]  # top, left, bottom, right; the last two excluded
_FAR = 1 << 40
EVERYWHERE: Region = 0, 0, _FAR, _FAR
_NOWHERE = np.array([_FAR, _FAR, -_FAR, -_FAR])
_GREY_PIXEL = int(np.full(CHANNELS, MID_GREY, np.uint8).view(np.int32)[0])


class Weights(NamedTuple):
    """A layer is `scale * sum + bias + carry * added`. All but outputs are then cut to whole 0..255."""

    values: Integers  # (kernel rows, kernel columns, inputs, channels), int8
    scale: Floats
    bias: Floats
    carry: Floats


class Output(NamedTuple):
    top: int  # the first cell
    left: int
    values: Floats  # (images, rows, columns, channels)


@dataclass(frozen=True, eq=False)
class Network:
    graph: Graph = field(repr=False)
    weights: Mapping[str, Weights] = field(repr=False)
    exemplars: Mapping[str, Exemplars] = field(repr=False)  # for each output

    def __post_init__(self) -> None:
        """The kernels check no bounds, so a damaged model has to be stopped here."""
        for layer in self.graph:
            values, *affine = self.weights[layer.name]
            sound = values.shape == self.graph.weight_shape(layer) and values.dtype == np.int8
            sound &= values.min() >= -LARGEST_WEIGHT and values.max() <= LARGEST_WEIGHT
            sound &= all(part.shape == (layer.channels,) and np.isfinite(part).all() for part in affine)
            if layer.is_output:
                sound &= self.exemplars[layer.name].points.shape[1] == layer.channels - EMBEDDING
            if not sound:
                raise ValueError(f"the weights of the layer {layer.name} do not fit it")

    def __reduce__(self) -> tuple[Any, ...]:
        """The fields alone: the packed weights suit only this processor."""
        return Network, (self.graph, self.weights, self.exemplars)

    @cached_property
    def _rows(self) -> dict[str | None, int]:
        return {None: 0, PIXELS: 0} | {layer.name: row for row, layer in enumerate(self.graph, 1)}

    @cached_property
    def _packed(self) -> tuple[Any, Integers, Floats]:
        plan = np.zeros(len(self.graph.layers) + 1, kernels.STEP)
        panels: list[Integers] = []
        affines: list[Floats] = []
        for row, layer in enumerate(self.graph, 1):
            values, *affine = self.weights[layer.name]
            step = plan[row]
            step["source"], step["add"] = self._rows[layer.source], self._rows[layer.add]
            step["rows"], step["columns"] = layer.kernel
            for name in ("stride", "padding", "pool", "channels", "is_output"):
                step[name] = getattr(layer, name)
            step["upsampling"] = self.graph.upsampling(layer)
            step["in_runs"] = layer.source != PIXELS and run_peaks(values).max() <= LARGEST_RUN
            step["weights"], step["affine"] = sum(map(len, panels)), sum(map(len, affines))
            plan["last_reader"][[step["source"], step["add"]]] = row
            width = kernels.panel_width(layer.channels)
            split = values.reshape(-1, kernels.PACKED, layer.channels // width, width)
            panels.append(split.transpose(2, 0, 3, 1).ravel().view(np.int32))
            affines += affine
        return plan, aligned_copy(np.concatenate(panels)), np.concatenate(affines, dtype=np.float32)

    def run(
        self, pixels_of: Callable[[int, int, int, int], Pixels], bounds: Region, wanted: Mapping[str, Region]
    ) -> dict[str, Output]:
        """The wanted cells of some outputs, as far as images with these bounds have them.

        `pixels_of(top, left, rows, columns)` gives (images, rows, columns, 4) bytes that may be overwritten.
        What it gives outside the bounds is not used. These start on a cell of the coarsest layer.
        """
        plan, weights, affines = self._packed
        asked = np.empty((len(plan), 4), np.int64)
        asked[:] = _NOWHERE
        for name, region in wanted.items():
            asked[self._rows[name]] = region
        stored, computed = kernels.regions(plan, asked, np.array(bounds))
        top, left, bottom, right = stored[0].tolist()
        if top >= bottom:
            return {}
        pixels = pixels_of(top, left, bottom - top, right - left).view(np.int32)
        values = kernels.forward(plan, weights, affines, stored, computed, pixels, _GREY_PIXEL)
        corners = (computed[self._rows[name], :2].tolist() for name in self.graph.outputs)
        return {
            name: Output(top, left, own.view(np.float32))
            for name, (top, left), own in zip(self.graph.outputs, corners, values, strict=True)
            if own.size
        }

    def __call__(self, images: Pixels) -> dict[str, Floats]:
        """Every output of (images, rows, columns, 4) bytes, as (images, rows, columns, channels)."""

        def padded(top: int, left: int, rows: int, columns: int) -> Pixels:
            room = np.empty((len(images), rows, columns, CHANNELS), np.uint8)
            used = images[:, : top + rows, : left + columns]
            room[:, -top : used.shape[1] - top, -left : used.shape[2] - left] = used
            return room

        bounds = 0, 0, images.shape[1], images.shape[2]
        outputs = self.run(padded, bounds, dict.fromkeys(self.graph.outputs, EVERYWHERE))
        return {name: output.values for name, output in outputs.items()}
