"""Poles in factored form, which is how every map to or from a tangent space uses them."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.spd.matrices import Stack

_WELL_CONDITIONED = 1e5


@dataclass(frozen=True)
class Poles:
    """For each pole P, a frame F with P = FF', and its inverse the whitener W. Both are (count, d, d) float64.

    The paper takes F = P^1/2, but eq. 1, 2 and 5 give the same results for any such F. Only the coordinates
    of tangent vectors depend on the choice.
    """

    frames: Floats
    whiteners: Floats

    @classmethod
    def triangular(cls, poles: Stack) -> Self:
        return cls(*poles.factors())

    @classmethod
    def symmetric(cls, poles: Stack) -> Self:
        """With F = P^1/2."""
        matrices = poles.symmetric()
        values, vectors = np.linalg.eigh(matrices)
        if (values[:, 0] > values[:, -1] / _WELL_CONDITIONED).all():
            whiteners = (vectors / np.sqrt(values)[:, None]) @ vectors.mT
            return cls(matrices @ whiteners, whiteners)
        # Small eigenvalues are inexact. Turning the Cholesky factor instead leaves an exact whitener.
        frames, whiteners = poles.factors()
        left, _, right = np.linalg.svd(frames)
        turn = left @ right
        return cls(frames @ turn.mT, turn @ whiteners)

    def matrices(self) -> Floats:
        return self.frames @ self.frames.mT

    def moved(self, tangent_vectors: Floats) -> Self:
        """Eq. 1 for one vector a pole. The frames travel in parallel, so coordinates stay comparable."""
        rows, columns, scales = triangle(self.frames.shape[-1])
        tangents = np.zeros_like(self.frames)
        tangents[:, columns, rows] = tangent_vectors / scales
        values, vectors = np.linalg.eigh(tangents, "L")
        stretch = np.exp(values / 2)[:, None]
        return type(self)(
            self.frames @ ((vectors * stretch) @ vectors.mT),
            (vectors / stretch) @ vectors.mT @ self.whiteners,
        )


@cache
def triangle(size: int) -> tuple[Integers, Integers, Floats]:
    """The row, column and scale of each entry of a symmetric matrix in its tangent vector."""
    rows, columns = np.triu_indices(size)
    return rows, columns, np.where(rows == columns, 1, np.sqrt(2))
