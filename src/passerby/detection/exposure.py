"""Brightening dark frames. As they are, the dense network misses many more of their people."""

import numpy as np

from passerby.arrays import Pixels
from passerby.resample import to_bytes
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import LANES, convert, load, store

MOST_GAIN, LEAST_GAIN = 8.0, 1.1
SAMPLES = 24  # a side


def gain_for(image: Pixels, level: float) -> float:
    """What brings the image's mean up to about `level`; or 1, if it is near that already."""
    mean = float(image[:: len(image) // SAMPLES + 1, :: image.shape[1] // SAMPLES + 1, :3].mean()) + 1
    gain = level * (256 - mean) / (mean * (256 - level))
    return min(gain, MOST_GAIN) if gain >= LEAST_GAIN else 1.0


@inline
def _curve(levels: np.ndarray, gain: float) -> np.ndarray:
    values = convert(levels, np.float32)
    return to_bytes(values * gain / (values * ((gain - 1) / 255) + 1))


@kernel
def _brighten(flat: Pixels, gain: float) -> None:
    whole = len(flat) - len(flat) % LANES
    for at in range(0, whole, LANES):
        store(flat, at, _curve(load(flat, at, LANES), gain))
    for at in range(whole, len(flat)):
        store(flat, at, _curve(load(flat, at, 1), gain))


def brighten(pixels: Pixels, gain: float) -> Pixels:
    """In place. The shadows get the whole gain and white none, so lamps and warm bodies keep their shape."""
    if gain > 1:
        _brighten(pixels.reshape(-1), gain)
    return pixels
