"""What a network computes, without its weights. The 8-bit runtime and the PyTorch module both read this."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from passerby.resample import CHANNELS
from passerby.simd.lanes import LANES

PIXELS = "pixels"  # the name of the input
MID_GREY = 128  # pads the input, as zero pads every other layer


@dataclass(frozen=True)
class Layer:
    """A convolution of `source`, plus the layer named `add`, rectified and then max-pooled.

    An added layer that is twice as coarse is upsampled to its nearest cell. An output is not rectified.
    """

    name: str
    source: str
    channels: int
    kernel: tuple[int, int] = (3, 3)
    stride: int = 1
    padding: int = 1
    add: str | None = None
    pool: int = 1
    is_output: bool = False


@dataclass(frozen=True)
class Graph:
    """Layers, each after those that it reads."""

    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        """The kernels check no bounds, so a graph that does not fit together has to be stopped here."""
        readable = {PIXELS}
        for layer in self.layers:
            sound = layer.source in readable and layer.add in {None, *readable} - {PIXELS}
            sound &= layer.channels > 0 and layer.channels % LANES == 0
            sound &= 0 <= 2 * layer.padding < min(layer.kernel) and {layer.stride, layer.pool} <= {1, 2}
            sound &= layer.pool == 1 or not (layer.add or layer.is_output)
            if not sound:
                raise ValueError(f"the layer {layer.name} does not fit the network")
            readable |= set() if layer.is_output else {layer.name}
        if len(self.channels) != len(self.layers) + 1 or not self.outputs:
            raise ValueError("a network needs an output, and a name of its own for each layer")
        for layer in self.layers:
            alike = self.channels[layer.add or layer.name] == layer.channels and self.upsampling(layer) in (
                1,
                2,
            )
            if layer.add and not (alike and self.margins[layer.add] == self.margins[layer.name] == (0, 0)):
                raise ValueError(f"the layer {layer.add} cannot be added to {layer.name}")

    def __iter__(self) -> Iterator[Layer]:
        return iter(self.layers)

    @cached_property
    def channels(self) -> dict[str, int]:
        return {PIXELS: CHANNELS} | {layer.name: layer.channels for layer in self.layers}

    @cached_property
    def strides(self) -> dict[str, int]:
        """The input's pixels from one cell of each layer to the next."""
        strides = {PIXELS: 1}
        for layer in self.layers:
            strides[layer.name] = strides[layer.source] * layer.stride * layer.pool
        return strides

    @cached_property
    def margins(self) -> dict[str, tuple[int, int]]:
        """The rows and columns of input that each layer needs beyond its own cells, for lack of padding."""
        margins = {PIXELS: (0, 0)}
        for layer in self.layers:
            rows, columns = (
                (side - 1 - 2 * layer.padding) * self.strides[layer.source] for side in layer.kernel
            )
            margins[layer.name] = margins[layer.source][0] + rows, margins[layer.source][1] + columns
        return margins

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        return tuple(layer.name for layer in self.layers if layer.is_output)

    def upsampling(self, layer: Layer) -> int:
        return self.strides[layer.add] // self.strides[layer.name] if layer.add else 1

    def weight_shape(self, layer: Layer) -> tuple[int, int, int, int]:
        return *layer.kernel, self.channels[layer.source], layer.channels
