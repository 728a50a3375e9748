"""Poles in factored form, which is how every map to or from a tangent space uses them."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.spd.matrices import Stack

_WELL_CONDITIONED = 1e6


@dataclass(frozen=True)
class Poles:
    """For each pole P, a frame F with P = FF', and its inverse, the whitener W: float64 (count, d, d).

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

    def __getitem__(self, rows: Integers) -> Self:
        """Those poles, or the only one, which broadcasts."""
        return self if len(self.frames) == 1 else type(self)(self.frames[rows], self.whiteners[rows])

    def matrices(self) -> Floats:
        return self.frames @ self.frames.mT

    def moved(self, tangent_vectors: Floats) -> Self:
        """Eq. 1 for one vector a pole. The frames travel in parallel, so coordinates stay comparable."""
        places, scales = triangle(self.frames.shape[-1])
        tangents = np.zeros(self.frames.shape)
        tangents.reshape(len(tangents), -1)[:, places] = tangent_vectors / scales
        values, vectors = np.linalg.eigh(tangents, "U")
        stretch = np.exp(values / 2)[:, None]
        return type(self)(
            self.frames @ ((vectors * stretch) @ vectors.mT),
            (vectors / stretch) @ vectors.mT @ self.whiteners,
        )


@cache
def triangle(size: int) -> tuple[Integers, Floats]:
    """For each entry of a tangent vector, its place in the flattened matrix and its scale."""
    rows, columns = np.triu_indices(size)
    return rows * size + columns, np.where(rows == columns, 1, np.sqrt(2))
