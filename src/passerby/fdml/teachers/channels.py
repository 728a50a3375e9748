"""HOG+LUV: three colour channels, gradient magnitude and six orientations, averaged over cells.

These are the ten channels of Dollar et al. (2014), which Li et al. (2018) use as their first teacher.
"""

import numpy as np

from passerby.arrays import Floats, Pixels
from passerby.errors import PasserbyError
from passerby.fdml.teachers.windows import checked_windows
from passerby.resample import frozen
from passerby.simd.jit import inline, kernel

ORIENTATIONS = 6
MAGNITUDE = 3  # the channel after L, U and V; the orientations follow it
CHANNELS = MAGNITUDE + 1 + ORIENTATIONS

_ANGLES = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS
_COSINES, _SINES = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)
_COTANGENT = np.float32(1 / np.tan(np.pi / ORIENTATIONS))

# CIE lightness, 0..1, of each of these steps of luminance. Bytes are taken as linear light, as is usual here.
_STEPS = 4096
_LUMINANCE = np.arange(_STEPS + 1) / _STEPS
_LIGHTNESS = np.where(_LUMINANCE > 0.008856, 1.16 * np.cbrt(_LUMINANCE) - 0.16, 9.033 * _LUMINANCE)
_LIGHTNESS = _LIGHTNESS.astype(np.float32)
_FLAT = np.float32(0.02)  # gradients well under this are noise, and normalising must not lift them

f32 = np.float32


@inline
def _colours(window: Pixels, planes: Floats) -> None:
    """L, U and V, all in hundreds of their CIE units, with a border of one repeated pixel."""
    rows, columns = window.shape[:2]
    for row in range(rows):
        for column in range(columns):
            for channel in range(3):
                planes[channel, row + 1, column + 1] = window[row, column, channel]
        for column in range(1, columns + 1):
            red, green, blue = (
                planes[0, row + 1, column],
                planes[1, row + 1, column],
                planes[2, row + 1, column],
            )
            x = f32(0.4124) * red + f32(0.3576) * green + f32(0.1805) * blue
            y = f32(0.2126) * red + f32(0.7152) * green + f32(0.0722) * blue
            z = f32(0.0193) * red + f32(0.1192) * green + f32(0.9505) * blue
            lightness = _LIGHTNESS[np.uint32(y * f32(_STEPS / 255) + f32(0.5))]
            scale = f32(1) / (x + f32(15) * y + f32(3) * z + f32(1e-6))
            planes[0, row + 1, column] = lightness
            planes[1, row + 1, column] = f32(13) * lightness * (f32(4) * x * scale - f32(0.1978))
            planes[2, row + 1, column] = f32(13) * lightness * (f32(9) * y * scale - f32(0.4683))
    for channel in range(3):
        for row in range(1, rows + 1):
            planes[channel, row, 0] = planes[channel, row, 1]
            planes[channel, row, columns + 1] = planes[channel, row, columns]
        for column in range(columns + 2):
            planes[channel, 0, column] = planes[channel, 1, column]
            planes[channel, rows + 1, column] = planes[channel, rows, column]


@inline
def _add_row(planes: Floats, row: int, gradient: Floats, sums: Floats) -> None:
    """Add one row of pixels to the column `sums` (channels, columns)."""
    columns = sums.shape[1]
    for column in range(columns):
        across, down, energy = f32(0), f32(0), f32(0)
        for channel in range(3):  # the colour channel with the strongest gradient decides
            dx = planes[channel, row + 1, column + 2] - planes[channel, row + 1, column]
            dy = planes[channel, row + 2, column + 1] - planes[channel, row, column + 1]
            if dx * dx + dy * dy > energy:
                across, down, energy = dx, dy, dx * dx + dy * dy
        gradient[0, column], gradient[1, column] = across, down
        sums[MAGNITUDE, column] += np.sqrt(energy)
    for channel in range(3):
        for column in range(columns):
            sums[channel, column] += planes[channel, row + 1, column + 1]
    for index in range(ORIENTATIONS):
        cosine, sine = _COSINES[index], _SINES[index]
        for column in range(columns):
            # The gradient's coordinates along its two nearest orientations: soft bins with no arctangent.
            along = abs(gradient[0, column] * cosine + gradient[1, column] * sine)
            aside = abs(gradient[1, column] * cosine - gradient[0, column] * sine)
            sums[MAGNITUDE + 1 + index, column] += max(along - aside * _COTANGENT, f32(0))


@inline
def _normalise(cells: Floats, surround: Floats) -> None:
    """Divide the gradient channels by the magnitude in the 3x3 cells around, which removes contrast."""
    rows, columns = surround.shape
    for row in range(rows):
        for column in range(columns):
            total = f32(0)
            for near_row in (max(row - 1, 0), row, min(row + 1, rows - 1)):
                for near_column in (max(column - 1, 0), column, min(column + 1, columns - 1)):
                    total += cells[MAGNITUDE, near_row, near_column]
            surround[row, column] = f32(1) / (total / f32(9) + _FLAT)
    for channel in range(MAGNITUDE, CHANNELS):
        for row in range(rows):
            for column in range(columns):
                cells[channel, row, column] *= surround[row, column]


@kernel
def _fill_cells(windows: Pixels, cell: int, normalise: bool, out: Floats) -> None:
    rows, columns = windows.shape[1:3]
    planes = np.empty((3, rows + 2, columns + 2), np.float32)
    gradient, sums = np.empty((2, columns), np.float32), np.empty((CHANNELS, columns), np.float32)
    surround = np.empty(out.shape[2:], np.float32)
    share = f32(1 / cell**2)
    for index in range(len(windows)):
        _colours(windows[index], planes)
        for cell_row in range(out.shape[2]):
            sums.fill(0)
            for row in range(cell):
                _add_row(planes, cell_row * cell + row, gradient, sums)
            for channel in range(CHANNELS):
                for cell_column in range(out.shape[3]):
                    total = f32(0)
                    for column in range(cell):
                        total += sums[channel, np.uint64(cell_column * cell + column)]
                    out[index, channel, cell_row, cell_column] = total * share
        if normalise:
            _normalise(out[index], surround)


def channel_maps(windows: Pixels, cell: int = 4, *, normalise: bool = True) -> Floats:
    """The channels as (n, 10, rows // cell, columns // cell). Only whole cells count."""
    if cell < 1:
        raise PasserbyError(f"a cell must be at least 1 px, not {cell}")
    windows = checked_windows(windows, cell)
    count, rows, columns, _ = windows.shape
    out = np.empty((count, CHANNELS, rows // cell, columns // cell), np.float32)
    _fill_cells(frozen(windows), cell, normalise, out)
    return out


def hog_luv(windows: Pixels, cell: int = 4) -> Floats:
    """Ten numbers for each square of `cell` pixels, as float32 (n, d)."""
    maps = channel_maps(windows, cell)
    return maps.reshape(len(maps), np.prod(maps.shape[1:]))
