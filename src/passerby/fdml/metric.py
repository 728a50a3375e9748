"""The Mahalanobis metric that gives points their teacher's neighbours. Li et al. (2018), eq. 5-7.

A metric M travels as a factor L, (rank, d), with M = L'L. Any sigma in eq. 4 only rescales M, so it is 1.
"""

from collections import deque

import numpy as np

from passerby.arrays import Floats
from passerby.fdml.affinity import divergence, log_affinities


def radius(points: Floats) -> float:
    """The root of the total variance of `points` (n, d), or 1 where there is none."""
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0


def loss_and_gradient(target_affinities: Floats, points: Floats, factor: Floats) -> tuple[float, Floats]:
    """Eq. 5, summed over `points` (n, d), and its gradient in M (d, d), eq. 6."""
    log_student = log_affinities(points @ factor.T)
    excess = target_affinities - np.exp(log_student)
    # The sum of n^2 outer products of differences is X'GX, where G is the Laplacian of the graph P - Q.
    laplacian = -(excess + excess.T)
    np.fill_diagonal(laplacian, -laplacian.sum(axis=1))
    return len(points) * float(divergence(target_affinities, log_student)), points.T @ laplacian @ points / 2


def project_psd(matrix: Floats) -> Floats:
    """A factor of symmetric `matrix` without its negative eigenvalues, strongest row first. Eq. 7."""
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > 0)[::-1]
    return (vectors[:, kept] * np.sqrt(values[kept])).T


def _span(points: Floats) -> Floats:
    """Orthonormal rows that span the differences between `points`."""
    _, strengths, directions = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return directions[strengths > 1e-6 * strengths[0]]


def shrunk(factor: Floats, points: Floats, share: float) -> Floats:
    """The metric blended with the Euclidean one, which supplies `share` of the variance of `points`.

    Directions in which the points do not differ are left out: they would change every vote alike.
    """
    if share == 0:
        return factor
    parts = ((factor, 1 - share), (_span(points), share))
    return np.vstack([part * np.sqrt(weight) / radius(points @ part.T) for part, weight in parts])


def learn_metric(
    target_affinities: Floats,
    points: Floats,
    start: Floats | None = None,
    *,
    decay: float = 0.0,
    max_steps: int = 100,
    tolerance: float = 1e-4,
) -> tuple[Floats, int]:
    """The factor that minimises eq. 5 plus `decay` times the trace of M, and the number of steps taken.

    The descent begins at the factor `start`, or at the Euclidean metric. It ends once ten steps have gained
    less than `tolerance` for each point.
    """
    # Eq. 6 never leaves the span of the points' differences, and eq. 7 is much cheaper within it.
    points = points - points.mean(axis=0)
    basis = _span(points)
    points = points @ basis.T
    identity = np.eye(len(basis), dtype=points.dtype)

    def evaluate(factor: Floats) -> tuple[float, Floats, Floats]:
        loss, gradient = loss_and_gradient(target_affinities, points, factor)
        return loss + decay * float(np.sum(factor**2)), gradient + decay * identity, factor.T @ factor

    factor = identity if start is None else start @ basis.T
    loss, gradient, metric = evaluate(factor)
    # Under too large a metric every affinity is 0 or 1. The loss then has corners, where descent stalls.
    while (halved := evaluate(factor / 2))[0] < loss - tolerance * len(points):
        factor, (loss, gradient, metric) = factor / 2, halved
    best_loss, best_factor = loss, factor
    recent = deque([loss], maxlen=10)
    length, steps = 1 / max(float(np.linalg.norm(gradient)), 1e-12), 0
    while steps < max_steps:
        steps += 1
        factor = project_psd(metric - length * gradient)
        loss, new_gradient, new_metric = evaluate(factor)
        # The paper leaves the step length open. Barzilai and Borwein's follows the curvature, and works
        # best when the loss may rise for a few steps (Birgin, Martinez and Raydan, 2000).
        if loss > max(recent):
            length /= 4
            continue
        move = new_metric - metric
        curvature = float(np.vdot(move, new_gradient - gradient))
        if curvature > 0:
            length = float(np.vdot(move, move)) / curvature
        gradient, metric = new_gradient, new_metric
        recent.append(loss)
        if loss < best_loss:
            best_loss, best_factor = loss, factor
        if len(recent) == recent.maxlen and max(recent) - best_loss <= tolerance * len(points):
            break
    return best_factor @ basis, steps
