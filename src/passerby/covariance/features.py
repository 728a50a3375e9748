"""The features of a pixel, 16 pixels at a time.

They come in banks of eight: x, y, and six more that are computed here from a 3x3 neighbourhood. Every
descriptor is then 8x8, and a learner picks its bank as it picks its region.
"""

import math
from typing import Any

import numpy as np

from passerby.arrays import Floats, Pixels
from passerby.simd.jit import inline
from passerby.simd.lanes import (
    LANES,
    absolute,
    convert,
    load,
    maximum,
    minimum,
    registers,
    reinterpret,
    sqrt,
    store,
    where,
)

BANKS = ("paper", "edges", "orientations", "colour")
PAPER, EDGES, ORIENTATIONS, COLOUR = range(len(BANKS))
POSITIONS, MEASURED = 2, 6
PLANES = 3  # brightness, red against green, blue against yellow

# Integral images hold features as integers. These gains spread each over about 0..255 or -127..127 first.
GAINS = np.array([[1, 1, 1, 1, 1, 160], [13, 13, 11, 11, 13, 160], [13] * 6, [1, 1, 1, 8, 8, 13]], np.float32)
_ORIENTATION_AXES = np.array([[f(k * math.pi / 3) for k in range(6)] for f in (math.cos, math.sin)], "f4")
_TINY = 1e-6


@inline
def split_row(pixels: Pixels, start: int, columns: int, planes: Floats, row: int) -> None:
    """Fill one row of `planes` (3, rows, pitch) from at least 16 four-channel pixels at `pixels[start]`."""
    plane = planes.shape[1] * planes.shape[2]
    for block in range(0, columns, LANES):
        column = min(block, columns - LANES)  # the last block overlaps its neighbour rather than overrun
        words = reinterpret(load(pixels, start + 4 * column, 64), np.int32)
        red = convert(words & 255, np.float32)
        green = convert((words >> 8) & 255, np.float32)
        blue = convert((words >> 16) & 255, np.float32)
        at = row * planes.shape[2] + column
        # In this form a grey pixel keeps its value exactly.
        store(planes, at, green + (red - green) * 0.299 + (blue - green) * 0.114)
        store(planes, at + plane, red - green)
        store(planes, at + 2 * plane, blue - (red + green) * 0.5)


@inline
def _gradient(planes: Floats, at: int) -> tuple[Any, Any]:
    pitch = planes.shape[2]
    across = load(planes, at + 1, LANES) - load(planes, at - 1, LANES)
    return across, load(planes, at + pitch, LANES) - load(planes, at - pitch, LANES)


@inline
def _arctangent(opposite: Any, adjacent: Any) -> Any:
    """arctan(opposite / adjacent) of non-negative lanes, to 1e-5 (Abramowitz and Stegun, 4.4.47)."""
    ratio = minimum(opposite, adjacent) / maximum(maximum(opposite, adjacent), _TINY)
    square = ratio * ratio
    series = (((0.0208351 * square - 0.0851330) * square + 0.1801410) * square - 0.3302995) * square
    angle = (series + 0.9998660) * ratio
    return where(opposite > adjacent, math.pi / 2 - angle, angle)


@inline
def paper_features(planes: Floats, at: int, out: Any) -> None:
    """|dx|, |dy|, |dxx|, |dyy|, edge magnitude and orientation: Sanin et al. (2012), section 4."""
    dx, dy = _gradient(planes, at)
    pitch, twice = planes.shape[2], load(planes, at, LANES) * 2
    out[0], out[1] = absolute(dx), absolute(dy)
    out[2] = absolute(load(planes, at + 1, LANES) + load(planes, at - 1, LANES) - twice)
    out[3] = absolute(load(planes, at + pitch, LANES) + load(planes, at - pitch, LANES) - twice)
    out[4] = sqrt(dx * dx + dy * dy)
    out[5] = _arctangent(out[0], out[1])


@inline
def _orientation_features(planes: Floats, at: int, out: Any) -> None:
    """The root of the edge's strength, shared out over six directions, in the plane where it is strongest."""
    dx, dy = _gradient(planes, at)
    energy = dx * dx + dy * dy
    for plane in range(1, PLANES):
        other_dx, other_dy = _gradient(planes, at + plane * planes.shape[1] * planes.shape[2])
        other = other_dx * other_dx + other_dy * other_dy
        stronger = other > energy
        dx, dy, energy = where(stronger, other_dx, dx), where(stronger, other_dy, dy), maximum(other, energy)
    strength = sqrt(sqrt(energy))
    # The doubled angle makes opposite directions one, and needs no arctangent.
    scale = 2 * strength / (energy + _TINY)
    cosine, sine = (dx * dx - dy * dy) * scale, dx * dy * 2 * scale
    for k in range(MEASURED):
        out[k] = maximum(cosine * _ORIENTATION_AXES[0, k] + sine * _ORIENTATION_AXES[1, k] - strength, 0)


@inline
def _colour_features(planes: Floats, at: int, out: Any) -> None:
    """Brightness, two opponent colours, and the gradient with its sign, in roots."""
    plane = planes.shape[1] * planes.shape[2]
    dx, dy = _gradient(planes, at)
    strength = sqrt(sqrt(dx * dx + dy * dy))
    scale = 1 / (strength + _TINY)
    out[0] = load(planes, at, LANES) - 128
    out[1], out[2] = load(planes, at + plane, LANES), load(planes, at + 2 * plane, LANES)
    out[3], out[4], out[5] = dx * scale, dy * scale, strength


@inline
def integer_features(bank: int, planes: Floats, at: int, out: Any) -> None:
    """A bank's six features, as integer lanes. No feature spans more than 256 values."""
    values = registers(load(planes, at, LANES), MEASURED)
    if bank == ORIENTATIONS:
        _orientation_features(planes, at, values)
    elif bank == COLOUR:
        _colour_features(planes, at, values)
    else:
        paper_features(planes, at, values)
        if bank == EDGES:  # roots keep a few strong edges from ruling a covariance
            for k in range(MEASURED - 1):
                values[k] = sqrt(values[k])
    lowest = -128 if bank == COLOUR else 0
    for k in range(MEASURED):
        # Truncation rounds down only above zero, hence the detour.
        raised = minimum(maximum(values[k] * GAINS[bank, k] + np.float32(0.5 - lowest), 0), 255)
        out[k] = convert(raised, np.int32) + lowest
