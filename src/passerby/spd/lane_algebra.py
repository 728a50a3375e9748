"""Products and symmetric eigendecomposition on grids: one matrix a lane, every lane taking the same steps."""

from typing import Any

from passerby.simd.grids import zero_entry
from passerby.simd.jit import inline
from passerby.simd.lanes import absolute, any_lane, sqrt, where

# The rows of the small grid that holds a tridiagonal matrix.
DIAGONAL, OFF_DIAGONAL, SPARE = 0, 1, 2
_MAX_SWEEPS = 30  # for one eigenvalue, which usually takes three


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
        _reflect(matrix, bands, i)
    if size > 1:
        bands[OFF_DIAGONAL, 0] = matrix[1, 0]
    for i in range(size):
        bands[DIAGONAL, i] = matrix[i, i]


@inline
def _reflect(matrix: Any, bands: Any, i: int) -> None:
    """Reflect the leading i rows and columns: A - uq' - qu', with q = Au - (u'Au / 2) u."""
    for j in range(i):
        along = matrix[i, j]
        row_sum = matrix[j, j] * along
        for k in range(j):
            entry = matrix[j, k]
            row_sum = row_sum + entry * matrix[i, k]
            bands[SPARE, k] = bands[SPARE, k] + entry * along
        bands[SPARE, j] = row_sum
    form = zero_entry(matrix)
    for j in range(i):
        form = form + bands[SPARE, j] * matrix[i, j]
    for j in range(i):
        along = matrix[i, j]
        bands[SPARE, j] = across = bands[SPARE, j] - form * 0.5 * along
        for k in range(j + 1):
            matrix[j, k] = matrix[j, k] - along * bands[SPARE, k] - across * matrix[i, k]


@inline
def accumulate_reflections(reflections: Any, basis: Any, size: int) -> None:
    """Fill the rows of `basis` with the vectors in which the matrix is tridiagonal."""
    zero = zero_entry(basis)
    for i in range(size):
        for k in range(size):
            basis[i, k] = zero
        basis[i, i] = zero + 1.0
    for i in range(2, size):
        for j in range(i):
            along = zero
            for k in range(i):
                along = along + basis[j, k] * reflections[i, k]
            for k in range(i):
                basis[j, k] = basis[j, k] - along * reflections[i, k]


@inline
def diagonalise(bands: Any, basis: Any, size: int, columns: int, epsilon: float) -> Any:
    """Turn the diagonal into eigenvalues, and the first `columns` of `basis` into eigenvectors, one a row.

    This is QL iteration with Wilkinson's shift. Returns 0 in lanes that converged, and 1 in others.
    """
    unconverged = zero_entry(bands)
    for top in range(size - 1):
        for _ in range(_MAX_SWEEPS):
            if not any_lane(absolute(bands[OFF_DIAGONAL, top]) > epsilon):
                break
            _sweep(bands, basis, top, size, columns, epsilon * epsilon)
        unconverged = where(absolute(bands[OFF_DIAGONAL, top]) <= epsilon, unconverged, 1.0)
    return unconverged


@inline
def _sweep(bands: Any, basis: Any, top: int, size: int, columns: int, negligible: float) -> None:
    # The shift is subtracted outright. LAPACK's implicit form must restart at each zero off the diagonal,
    # and those lie at different places in different lanes.
    zero = zero_entry(bands)
    coupling = bands[OFF_DIAGONAL, top] * bands[OFF_DIAGONAL, top]
    gap = (bands[DIAGONAL, top + 1] - bands[DIAGONAL, top]) * 0.5
    root = sqrt(gap * gap + coupling) + negligible
    shift = bands[DIAGONAL, top] - coupling / where(gap < 0.0, gap - root, gap + root)

    pivot, cosine, sine = bands[DIAGONAL, size - 1] - shift, zero + 1.0, zero
    for i in range(size - 2, top - 1, -1):
        off, shifted = bands[OFF_DIAGONAL, i], bands[DIAGONAL, i] - shift
        off = where(absolute(off) > negligible, off, negligible)  # so that no rotation is 0 / 0
        turned_off, turned_pivot = cosine * off, cosine * pivot
        # Each step waits on the last one's square root. The division and the last step's rotation of the
        # eigenvectors do not depend on it, and are placed to run meanwhile.
        squared = pivot * pivot + off * off
        length, reciprocal = sqrt(squared), 1.0 / squared
        late_cosine, late_sine = cosine, sine
        bands[OFF_DIAGONAL, i + 1] = sine * length
        sine, cosine = off * reciprocal * length, pivot * reciprocal * length
        pivot = (pivot * shifted - off * turned_off) * reciprocal * length
        bands[DIAGONAL, i + 1] = turned_pivot + sine * (cosine * turned_off + sine * shifted) + shift
        if i < size - 2:
            _rotate(basis, i + 1, columns, late_cosine, late_sine)
    bands[OFF_DIAGONAL, top], bands[DIAGONAL, top] = sine * pivot, cosine * pivot + shift
    _rotate(basis, top, columns, cosine, sine)


@inline
def _rotate(basis: Any, row: int, columns: int, cosine: Any, sine: Any) -> None:
    for k in range(columns):
        upper, lower = basis[row, k], basis[row + 1, k]
        basis[row, k], basis[row + 1, k] = cosine * upper - sine * lower, sine * upper + cosine * lower
