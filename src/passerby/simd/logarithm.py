"""The logarithm of float lanes, which LLVM would otherwise take one lane at a time."""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from passerby.simd.lanes import convert, reinterpret

_LOG_TWO = math.log(2)


def log(value: Any) -> Any:
    """Meaningless unless the lane is a positive normal number."""
    raise NotImplementedError("for compiled code only")


@overload(log, jit_options={"forceinline": True})
def _log(value: Any) -> Any:
    real, integer = (np.float32, np.int32) if value.dtype.bitwidth == 32 else (np.float64, np.int64)
    fraction_bits = np.finfo(real).nmant
    least_mantissa = real(math.sqrt(0.5)).view(integer)
    # log m = 2 atanh z, with |z| < 0.18, so each term of the series is worth five bits.
    terms = tuple(2 / (2 * k + 1) for k in reversed(range(fraction_bits // 5 + 1)))

    def implementation(value: Any) -> Any:
        bits = reinterpret(value, integer)
        exponent = (bits - least_mantissa) >> fraction_bits
        mantissa = reinterpret(bits - (exponent << fraction_bits), real)
        z = (mantissa - 1.0) / (mantissa + 1.0)
        series = z * 0.0
        for term in terms:
            series = series * (z * z) + term
        return convert(exponent, real) * _LOG_TWO + z * series

    return implementation
