"""How kernels are compiled: on first use, without the GIL, and cached on disk where that is possible."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit
from numba.core.registry import cpu_target

TARGET = cpu_target.target_context.codegen().magic_tuple()  # the triple, the processor and its features
FEATURES = frozenset(TARGET[2].split(","))

# glibc hands freed megabytes back to the system, and faulting them in again doubles a scan's time. Once it
# has seen one large block freed, it keeps smaller ones. This block is never touched, so it costs nothing.
np.empty(30 << 20, np.uint8)


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls."""
    compiled = njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    # A read-only install with no home folder has nowhere to keep a cache, and compiles in each process.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def can_cache() -> bool:
    """Whether there is a folder in which compiled kernels can be kept."""
    return kernel(can_cache).stats.cache_path is not None


def inline(function: Callable[..., Any]) -> Any:
    """A piece of a kernel. It may take and return lanes, and may not allocate or return a new array.

    LLVM does the inlining, which compiles several times faster than Numba's own. Reference counting is
    off, since its atomic operations would otherwise land in inner loops.
    """
    return njit(
        function,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
