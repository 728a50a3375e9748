"""Arrays that start on a cache line. A vector that straddles two takes twice as long to load."""

import math

import numpy as np
from numpy.typing import DTypeLike

_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    room = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _CACHE_LINE)


def aligned_copy(values: np.ndarray) -> np.ndarray:
    copy = aligned_empty(values.shape, values.dtype)
    copy[...] = values
    return copy
