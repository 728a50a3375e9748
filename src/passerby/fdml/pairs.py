"""Low-resolution partners for windows, and their features. Li et al. (2018), sections 2 and 3."""

import numpy as np

from passerby.arrays import Floats, Pixels
from passerby.errors import PasserbyError
from passerby.fdml.teachers.windows import checked_windows
from passerby.resample import resized

_BATCH = 32  # windows whose pyramid fits the cache
_FLAT = 4.0  # a spread of fewer grey levels than this is mostly noise, which normalising must not lift


def _halve_rows(images: Floats) -> Floats:
    """Blur down the second axis and keep every other row.

    The binomial kernel has an even length, so that the result stays centred on the source.
    """
    padded = np.pad(images, [(0, 0), (1, 1), (0, 0), (0, 0)], mode="edge")
    return (padded[:, :-3:2] + padded[:, 3::2] + 3 * (padded[:, 1:-2:2] + padded[:, 2:-1:2])) / 8


def low_resolution(windows: Pixels, shape: tuple[int, int] = (20, 10)) -> Pixels:
    """`windows` (n, rows, columns, 3) shrunk to `shape`, down a Gaussian pyramid.

    The last step, from the smallest level that is still large enough, is by the detector's resampler.
    """
    windows = checked_windows(windows)
    if not all(0 < small <= large for small, large in zip(shape, windows.shape[1:3], strict=True)):
        raise PasserbyError(f"windows of {windows.shape[1:3]} px cannot be shrunk to {shape}")
    out = np.empty((len(windows), *shape, 3), np.uint8)
    for start in range(0, len(windows), _BATCH):
        level = windows[start : start + _BATCH].astype(np.float32)
        while all(
            size % 2 == 0 and size >= 2 * end for size, end in zip(level.shape[1:3], shape, strict=True)
        ):
            level = _halve_rows(_halve_rows(level).swapaxes(1, 2)).swapaxes(1, 2)
        for index, window in enumerate(np.rint(level).astype(np.uint8), start):
            out[index] = resized(window, shape)[..., :3]
    return out


def raw_pixels(windows: Pixels) -> Floats:
    """The student's features: each window's pixels with their mean and contrast removed, float32 (n, d)."""
    colours = checked_windows(windows)[..., :3]
    values = colours.reshape(len(colours), np.prod(colours.shape[1:])).astype(np.float32)
    values -= values.mean(axis=1, keepdims=True)
    values /= np.sqrt(np.vecdot(values, values) / values.shape[1] + _FLAT**2)[:, None]
    return values
