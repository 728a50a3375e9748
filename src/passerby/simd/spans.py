"""Overlap inside kernels, where `boxes` cannot be called."""

from passerby.simd.jit import inline


@inline
def shared_length(start: float, end: float, other_start: float, other_end: float) -> float:
    return max(min(end, other_end) - max(start, other_start), 0.0)
