"""Products and Householder reductions on grids: one matrix a lane, every lane taking the same steps."""

from typing import Any

from passerby.simd.grids import zero_entry
from passerby.simd.jit import inline
from passerby.simd.lanes import sqrt, where

# The rows of the small grid that holds a tridiagonal matrix.
DIAGONAL, OFF_DIAGONAL, SPARE = 0, 1, 2


@inline
def multiply(left: Any, right: Any, product: Any, size: int, lower_only: bool) -> None:
    """product = left @ right.T, two rows by two columns at a time to halve the loads."""
    for top in range(0, size, 2):
        bottom = min(top + 1, size - 1)
        for first in range(0, bottom + 1 if lower_only else size, 2):
            second = min(first + 1, size - 1)
            top_first = top_second = bottom_first = bottom_second = zero_entry(left)
            for k in range(size):
                above, below, one, other = left[top, k], left[bottom, k], right[first, k], right[second, k]
                top_first, top_second = top_first + above * one, top_second + above * other
                bottom_first, bottom_second = bottom_first + below * one, bottom_second + below * other
            product[top, first], product[top, second] = top_first, top_second
            product[bottom, first], product[bottom, second] = bottom_first, bottom_second


@inline
def congruence(outer: Any, matrix: Any, spare: Any, result: Any, size: int) -> None:
    """The lower triangle of outer @ matrix @ outer.T. `result` may be `matrix`."""
    multiply(outer, matrix, spare, size, False)
    multiply(spare, outer, result, size, True)


@inline
def mirror(matrix: Any, size: int) -> None:
    """Copy the lower triangle to the upper."""
    for i in range(size):
        for j in range(i):
            matrix[j, i] = matrix[i, j]


@inline
def norm(triangle: Any, size: int) -> Any:
    """The Frobenius norm of a symmetric matrix, from its lower triangle."""
    squares = zero_entry(triangle)
    for i in range(size):
        row = triangle[i, i] * triangle[i, i] * 0.5
        for j in range(i):
            row = row + triangle[i, j] * triangle[i, j]
        squares = squares + row
    return sqrt(squares * 2.0)


@inline
def tridiagonalise(matrix: Any, bands: Any, size: int, epsilon: float) -> None:
    """Householder's reduction of a lower triangle with entries of at most 1, into `bands`.

    Row i of `matrix` is left holding the vector u of its reflection I - uu'.
    """
    zero = zero_entry(matrix)
    for i in range(size - 1, 1, -1):
        squares = zero
        for k in range(i):
            squares = squares + matrix[i, k] * matrix[i, k]
        last, length = matrix[i, i - 1], sqrt(squares)
        image = where(last > 0.0, zero - length, length)
        bands[OFF_DIAGONAL, i - 1], matrix[i, i - 1] = image, last - image
        scale = where(length > epsilon * epsilon, 1.0 / sqrt(squares - image * last), zero)
        for k in range(i):
            matrix[i, k] = matrix[i, k] * scale
        _reflect(matrix, matrix, bands, i)
    bands[OFF_DIAGONAL, size - 1] = zero
    if size > 1:
        bands[OFF_DIAGONAL, 0] = matrix[1, 0]
    for i in range(size):
        bands[DIAGONAL, i] = matrix[i, i]


@inline
def undo_reflections(matrix: Any, reflections: Any, bands: Any, size: int) -> None:
    """Take a lower triangle back to the basis that `tridiagonalise` started from."""
    for i in range(2, size):
        _reflect(matrix, reflections, bands, i)
        for j in range(i, size):
            along = zero_entry(matrix)
            for k in range(i):
                along = along + matrix[j, k] * reflections[i, k]
            for k in range(i):
                matrix[j, k] = matrix[j, k] - along * reflections[i, k]


@inline
def _reflect(matrix: Any, reflections: Any, bands: Any, i: int) -> None:
    """Reflect the leading i rows and columns: A - uq' - qu', with q = Au - (u'Au / 2) u."""
    for j in range(i):
        along = reflections[i, j]
        row_sum = matrix[j, j] * along
        for k in range(j):
            entry = matrix[j, k]
            row_sum = row_sum + entry * reflections[i, k]
            bands[SPARE, k] = bands[SPARE, k] + entry * along
        bands[SPARE, j] = row_sum
    form = zero_entry(matrix)
    for j in range(i):
        form = form + bands[SPARE, j] * reflections[i, j]
    for j in range(i):
        along = reflections[i, j]
        bands[SPARE, j] = across = bands[SPARE, j] - form * 0.5 * along
        for k in range(j + 1):
            matrix[j, k] = matrix[j, k] - along * bands[SPARE, k] - across * reflections[i, k]
