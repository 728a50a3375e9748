"""Region covariances in their tangent spaces: the features of Sanin et al. (2012) as a teacher."""

import numpy as np

from passerby.arrays import Floats, Integers, Pixels
from passerby.covariance import region_covariances
from passerby.errors import PasserbyError
from passerby.fdml.teachers.windows import checked_windows
from passerby.spd import karcher_mean, tangent_vectors

_GRIDS = ((2, 1), (4, 2), (8, 4))  # region sizes, as the number that fit down and across a window
_POLE_WINDOWS = 500  # enough to place a pole; more only cost time
_TANGENT = 36  # the upper triangle of an 8x8 matrix
_BATCH = 1024


def _regions(rows: int, columns: int) -> Integers:
    """Boxes of three sizes that overlap their neighbours by half."""
    boxes = [
        np.array([left, top, left + 2, top + 2]) / (across, down, across, down) / 2
        for down, across in _GRIDS
        for top in range(2 * down - 1)
        for left in range(2 * across - 1)
    ]
    return np.rint(np.array(boxes) * (columns, rows, columns, rows)).astype(np.int64)


def tangent_covariances(windows: Pixels, reference: Pixels | None = None) -> Floats:
    """The tangent vectors of 129 regions' covariances, as float32 (n, 129 x 36).

    Each region's pole is its Karcher mean over the `reference` windows, which are best people only.
    By default they are `windows` themselves, and then the results of separate calls do not compare.
    """
    windows = checked_windows(windows, 16)
    reference = windows if reference is None else checked_windows(reference)
    if not len(reference) or reference.shape[1:3] != windows.shape[1:3]:
        raise PasserbyError(
            f"the poles need windows of {windows.shape[1:3]} px, not an array {reference.shape}"
        )
    regions = _regions(*windows.shape[1:3])

    def by_region(batch: Pixels) -> Floats:
        return region_covariances(batch, regions, normalise=True, ridge=1e-3).swapaxes(0, 1)

    poles = [karcher_mean(points) for points in by_region(reference[:: -(-len(reference) // _POLE_WINDOWS)])]
    out = np.empty((len(windows), len(regions), _TANGENT), np.float32)
    for start in range(0, len(windows), _BATCH):
        batch = slice(start, start + _BATCH)
        for region, points in enumerate(by_region(windows[batch])):
            out[batch, region] = tangent_vectors(points, poles[region])
    return out.reshape(len(windows), len(regions) * _TANGENT)
