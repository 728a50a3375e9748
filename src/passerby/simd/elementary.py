"""The logarithm and the exponential on float lanes, which LLVM would otherwise take one lane at a time."""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from passerby.simd.lanes import convert, maximum, minimum, reinterpret

_LOG_TWO = math.log(2)


def log(value: Any) -> Any:
    """Meaningless unless the lane is a positive normal number."""
    raise NotImplementedError("for compiled code only")


def exp(value: Any) -> Any:
    """Meaningless unless the result is a normal number."""
    raise NotImplementedError("for compiled code only")


def _layout(lanes: Any) -> tuple[Any, Any, int]:
    real, integer = (np.float32, np.int32) if lanes.dtype.bitwidth == 32 else (np.float64, np.int64)
    return real, integer, np.finfo(real).nmant


@overload(log, jit_options={"forceinline": True})
def _log(value: Any) -> Any:
    real, integer, fraction_bits = _layout(value)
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


@overload(exp, jit_options={"forceinline": True})
def _exp(value: Any) -> Any:
    real, integer, fraction_bits = _layout(value)
    bias = float(np.finfo(real).maxexp - 1)
    terms = tuple(1 / math.factorial(k) for k in reversed(range(fraction_bits // 5 + 4)))

    def implementation(value: Any) -> Any:
        exponent = convert(minimum(maximum(value / _LOG_TWO + (bias + 0.5), 0.0), 2 * bias), integer)
        rest = value - (convert(exponent, real) - bias) * _LOG_TWO
        series = rest * 0.0
        for term in terms:
            series = series * rest + term
        return series * reinterpret(exponent << fraction_bits, real)

    return implementation
