"""Names for the kinds of array that pass between layers."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # (..., rows, columns, channels)
Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Flags = NDArray[np.bool_]
Boxes = NDArray[np.floating]  # (n, 4): left, top, right, bottom; pixel i spans i..i+1
