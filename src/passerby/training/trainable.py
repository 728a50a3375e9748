"""A network's layers in floats, with batch normalisation, and the way to and from their 8-bit form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from passerby.arrays import Floats, Pixels
from passerby.fdml import scan
from passerby.fdml.network import Layer, Network, Window
from passerby.simd.dot import LARGEST_WEIGHT
from passerby.training import gradients

MID_GREY, INPUT_UNIT = 128, 1 / 64
ACTIVATION_UNIT = 1 / 28  # of a standard deviation: 8 bits then reach to nine of them

# For each layer, its weights as (kernel rows * kernel columns * inputs, channels) and its shift or bias.
Parameters = list[tuple[Floats, Floats]]


class Shape(NamedTuple):
    kernel_rows: int
    kernel_columns: int
    pool: int
    channels: int


def _steps(weights: Floats) -> Floats:
    return np.abs(weights).max(axis=0) / LARGEST_WEIGHT + 1e-12


def _rounded(weights: Floats) -> Floats:
    """Training sees the weights as detection will, and its gradients pass straight through the rounding."""
    steps = _steps(weights)
    return np.rint(weights / steps) * steps


@dataclass(frozen=True)
class Architecture:
    window: Window
    shapes: tuple[Shape, ...]
    normalises: bool

    def inputs(self, windows: Pixels) -> Floats:
        windows = scan.normalised(windows) if self.normalises else windows
        return (windows.astype(np.float32) - MID_GREY) * np.array([INPUT_UNIT] * 3 + [0], np.float32)

    def random(self, rng: np.random.Generator) -> Parameters:
        parameters, depth = [], 4
        for shape in self.shapes:
            taps = shape.kernel_rows * shape.kernel_columns * depth
            weights = rng.standard_normal((taps, shape.channels), np.float32) / np.float32(taps**0.5)
            parameters.append((weights, np.zeros(shape.channels, np.float32)))
            depth = shape.channels
        parameters[0][0][3::4] = 0  # the fourth channel of a pixel is padding
        parameters[-1][0][:, : scan.EMBEDDING] *= 0.1
        return parameters

    def forward(
        self, parameters: Parameters, inputs: Floats
    ) -> tuple[Floats, Callable[[Floats], Parameters]]:
        """The (n, outputs) of a batch, and the function from their slopes to the parameters' gradients."""
        tape: list[tuple[Any, ...]] = []
        values = inputs
        for shape, (weights, shift) in zip(self.shapes, parameters, strict=True):
            weights = _rounded(weights)
            sums, winners = gradients.convolve(values, weights, shape[:3])
            if len(tape) < len(self.shapes) - 1:
                outputs, _, gains = gradients.normalise(sums, shift)
            else:
                outputs, gains = sums + shift, None
            tape.append((shape, values, weights, winners, sums, shift, gains))
            values = outputs

        def backward(slopes: Floats) -> Parameters:
            found, slopes = [], np.array(slopes).reshape(values.shape)
            for shape, given, weights, winners, sums, shift, gains in reversed(tape):
                if gains is None:
                    of_shift = slopes.sum(axis=(0, 1, 2))
                else:
                    of_shift = gradients.normalise_backward(sums, shift, gains, slopes)
                of_weights, slopes = gradients.convolve_backward(
                    given, weights.T.copy(), shape[:3], winners, slopes, given is not inputs
                )
                found.append((of_weights, of_shift))
            return found[::-1]

        return values.reshape(len(inputs), -1), backward

    def quantised(self, parameters: Parameters, inputs: Floats) -> tuple[Layer, ...]:
        """8-bit layers, with the normalisation that these inputs get folded in."""
        layers: list[Layer] = []
        values, unit, zero = inputs, INPUT_UNIT, MID_GREY
        for shape, (weights, shift) in zip(self.shapes, parameters, strict=True):
            whole = np.rint(weights / _steps(weights))
            scale = _steps(weights) * unit
            bias = -zero * whole.sum(axis=0) * scale
            if len(layers) < len(self.shapes) - 1:
                sums, _ = gradients.convolve(values, _rounded(weights), shape[:3])
                values, means, gains = gradients.normalise(sums, shift)
                # The kernel truncates, so half a level more makes it round.
                scale, bias = (
                    scale * gains / ACTIVATION_UNIT,
                    ((bias - means) * gains + shift) / ACTIVATION_UNIT + 0.5,
                )
            else:
                bias = bias + shift
            whole = whole.astype(np.int8).reshape(shape.kernel_rows, shape.kernel_columns, -1, shape.channels)
            layers.append(Layer(whole, scale.astype(np.float32), bias.astype(np.float32), shape.pool))
            unit, zero = ACTIVATION_UNIT, 0
        return tuple(layers)

    def restored(self, network: Network, inputs: Floats) -> Parameters:
        """Parameters that compute what `network` does, on batches like `inputs`."""
        parameters: Parameters = []
        values = inputs
        units, zero = np.full(4, INPUT_UNIT, np.float32), MID_GREY  # what one 8-bit level is in `values`
        for shape, layer in zip(self.shapes, network.layers, strict=True):
            wider = shape.kernel_columns - layer.weights.shape[1]  # a wider window starts with blank sides
            scaled = np.pad(
                layer.weights * layer.scale, [(0, 0), (wider // 2, wider - wider // 2), (0, 0), (0, 0)]
            )
            weights = (scaled / units[:, None]).reshape(-1, shape.channels)
            bias = layer.bias + zero * scaled.sum(axis=(0, 1, 2))
            if layer is network.layers[-1]:
                parameters.append((weights, bias))
                break
            sums, _ = gradients.convolve(values, weights, shape[:3])
            _, means, units = gradients.normalise(sums, bias)
            shift = (means + bias - 0.5) * units
            values, zero = np.maximum(sums + shift, 0), 0
            parameters.append((weights / np.linalg.norm(weights, axis=0).clip(1e-9), shift))
        return parameters
