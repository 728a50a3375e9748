"""What every teacher asks of its input."""

import numpy as np

from passerby.arrays import Pixels
from passerby.errors import PasserbyError


def checked_windows(windows: Pixels, least: int = 1) -> Pixels:
    """`windows` as an array, if they are 8-bit colour and at least `least` pixels each way."""
    windows = np.asarray(windows)
    if windows.dtype != np.uint8 or windows.ndim != 4 or windows.shape[3] not in (3, 4):
        raise PasserbyError(
            f"windows must be uint8 of shape (n, rows, columns, 3), not {windows.dtype} of {windows.shape}"
        )
    if min(windows.shape[1:3]) < least:
        rows, columns = windows.shape[1:3]
        raise PasserbyError(f"windows must be at least {least} px each way, not {rows}x{columns}")
    return windows
