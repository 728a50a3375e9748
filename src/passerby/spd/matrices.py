"""Users' matrices: their shapes and types, and errors that say which one is unfit and what to do about it."""

import math
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from passerby.arrays import Floats, Integers
from passerby.errors import PasserbyError
from passerby.simd.jit import kernel

ASYMMETRY = 1e-4  # relative to the entries; anything less is taken for rounding, and averaged away
SINGULARITY = 4  # eigenvalues of the correlation matrix below this many epsilons cannot be told from zero

_FINE, _NOT_FINITE, _ASYMMETRIC, _SINGULAR = range(4)
_COMPLAINTS = {
    _NOT_FINITE: "holds NaN or infinity: drop it, or fill the gaps in the data that it came from",
    _ASYMMETRIC: "is not symmetric: pass covariance matrices, or symmetrise it with (X + X.T) / 2",
    _SINGULAR: "is singular or not positive definite in {dtype}: add a ridge, such as "
    "X + {ridge} * trace(X) * eye({size}), or use a shrinkage estimator",
}


@dataclass(frozen=True)
class Stack:
    """Square matrices as one (count, size, size) array. Entries are checked only as they are used."""

    name: str
    batch_shape: tuple[int, ...]
    matrices: Floats

    @classmethod
    def of(cls, name: str, given: ArrayLike) -> Self:
        try:
            array = np.asarray(given)
        except ValueError as error:
            raise PasserbyError(f"{name} must be matrices of one size, but their sizes differ") from error
        if array.dtype.kind not in "fiub":
            raise PasserbyError(f"{name} must hold real numbers, not {array.dtype}")
        if array.ndim < 2 or not 0 < array.shape[-1] == array.shape[-2]:
            raise PasserbyError(f"{name} must be square matrices, of shape (..., d, d), not {array.shape}")
        is_single = array.dtype.kind == "f" and array.itemsize <= 4
        matrices: Any = np.ascontiguousarray(array, np.float32 if is_single else np.float64)
        return cls(name, array.shape[:-2], matrices.reshape(-1, *array.shape[-2:]))

    @classmethod
    def of_samples(cls, name: str, given: ArrayLike) -> Self:
        stack = cls.of(name, given)
        if len(stack.batch_shape) != 1 or not len(stack):
            raise PasserbyError(f"{name} must be one or more matrices, of shape (n, d, d), not {stack.shape}")
        return stack

    def __len__(self) -> int:
        return len(self.matrices)

    @property
    def size(self) -> int:
        return self.matrices.shape[-1]

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.batch_shape, self.size, self.size)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.matrices.dtype

    def symmetric(self, rows: Integers | slice = slice(None)) -> Floats:
        """Those matrices in float64, exactly symmetric."""
        matrices = self.matrices[rows].astype(np.float64)
        fault, position = _symmetrise(matrices)
        self._raise_on(fault, position, rows)
        return matrices

    def factors(self, rows: Integers | slice = slice(None)) -> tuple[Floats, Floats]:
        """Those matrices' Cholesky factors, and the factors' inverses, in float64."""
        factors = self.symmetric(rows)
        inverses, traces = np.zeros_like(factors), np.empty(len(factors))
        _factorise(factors, inverses, traces)
        # LAPACK's Cholesky passes a singular matrix whenever rounding falls its way, so this looks at the
        # least eigenvalue. That of the correlation matrix, since the features' units should not matter.
        limit = 1 / (SINGULARITY * float(np.finfo(self.dtype).eps))
        for n in (~(traces < limit)).nonzero()[0].tolist():
            if not traces[n] < limit * self.size or _inverse_norm(factors[n], inverses[n]) > limit:
                self._raise_on(_SINGULAR, n, rows)
        return factors, inverses

    def refuse(self, row: int, complaint: str) -> NoReturn:
        index = ", ".join(map(str, np.unravel_index(row, self.batch_shape)))
        raise PasserbyError(f"{self.name}[{index}] {complaint}" if index else f"{self.name} {complaint}")

    def _raise_on(self, fault: int, position: int, rows: Integers | slice) -> None:
        if fault:
            ridge = "1e-5" if self.dtype == np.float32 else "1e-10"
            complaint = _COMPLAINTS[fault].format(dtype=self.dtype, ridge=ridge, size=self.size)
            self.refuse(np.arange(len(self))[rows][position], complaint)


def checked_weights(name: str, weights: ArrayLike | None, count: int) -> Floats:
    """One weight for each of `count` matrices; all 1 if there are none."""
    if weights is None:
        return np.ones(count)
    array = np.asarray(weights, np.float64)
    if array.shape != (count,):
        raise PasserbyError(f"{name} must have shape ({count},), one for each matrix, not {array.shape}")
    if not (np.isfinite(array).all() and array.min() >= 0 and array.any()):
        raise PasserbyError(f"{name} must be finite and not negative, and not all zero")
    return array


def _inverse_norm(factor: Floats, inverse: Floats) -> float:
    """The largest eigenvalue of the correlation matrix's inverse."""
    return np.linalg.svdvals(inverse * np.linalg.norm(factor, axis=1))[0] ** 2


@kernel
def _symmetrise(matrices: Any) -> tuple[int, int]:
    """Average each with its transpose, in place. Returns the first fault, and where it is."""
    count, size, _ = matrices.shape
    roots = np.empty(size)
    for n in range(count):
        for i in range(size):
            peak = 0.0
            for j in range(size):
                if not math.isfinite(matrices[n, i, j]):
                    return _NOT_FINITE, n
                peak = max(peak, abs(matrices[n, i, j]))
            roots[i] = math.sqrt(peak)
            for j in range(i):
                excess = matrices[n, i, j] - matrices[n, j, i]
                if abs(excess) > roots[i] * ASYMMETRY * roots[j]:
                    return _ASYMMETRIC, n
                matrices[n, i, j] = matrices[n, j, i] = matrices[n, j, i] + excess / 2
    return _FINE, 0


@kernel
def _factorise(matrices: Any, inverses: Any, traces: Any) -> None:
    """Replace each with its Cholesky factor, and fill in that factor's inverse.

    `traces` gets the trace of the correlation matrix's inverse; NaN or infinity if there is no factor.
    """
    count, size = len(matrices), np.uint64(matrices.shape[1])  # unsigned indices let the loops vectorise
    roots = np.empty(size)
    for n in range(count):
        inverse_trace = 0.0
        for i in range(size):
            roots[i] = math.sqrt(matrices[n, i, i])
            inverses[n, i, i] = 1.0
            # The upper triangle holds the factor's transpose while it is built, for contiguous rows.
            for k in range(i):
                entry = matrices[n, i, k] = matrices[n, k, i]
                for j in range(i, size):
                    matrices[n, i, j] -= entry * matrices[n, k, j]
                for j in range(k + np.uint64(1)):
                    inverses[n, i, j] -= entry * inverses[n, k, j]
                matrices[n, k, i] = 0.0
            scale = 1 / math.sqrt(matrices[n, i, i])
            for j in range(i, size):
                matrices[n, i, j] *= scale
            for j in range(i + np.uint64(1)):
                inverses[n, i, j] *= scale
                inverse_trace += (inverses[n, i, j] * roots[j]) ** 2
        traces[n] = inverse_trace
