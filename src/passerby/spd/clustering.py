"""k-means with the geodesic distance and the Karcher mean: Sanin et al. (2012), section 3."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from passerby.arrays import Floats, Integers
from passerby.errors import PasserbyError
from passerby.spd.descent import Descent
from passerby.spd.lane_kernel import DISTANCE, TANGENT_VECTOR
from passerby.spd.matrices import Stack, checked_weights
from passerby.spd.poles import Poles
from passerby.spd.spectral import spectral_map


@dataclass(frozen=True)
class Clustering:
    poles: Floats
    assignment: Integers  # each point's nearest pole
    inertia: float  # the weighted sum of squared distances to those
    iterations: int


def riemannian_kmeans(
    points: ArrayLike,
    count: int,
    *,
    weights: ArrayLike | None = None,
    rng: np.random.Generator,
    max_iterations: int = 100,
    tolerance: float = 1e-4,
) -> tuple[Floats, Integers]:
    """`count` poles for `points` (n, d, d), and the index of each point's nearest pole.

    It stops once every pole is within a distance of `tolerance` of its cluster's Karcher mean.
    """
    stack = Stack.of_samples("points", points)
    weights = checked_weights("weights", weights, len(stack))
    found = lloyd(stack, weights, *distant_seeds(stack, weights, count, rng), max_iterations, tolerance)
    return found.poles, found.assignment


def tangent_poles(
    positives: Floats, weights: Floats, spaces: int, rng: np.random.Generator, **stopping: Any
) -> tuple[Floats, Floats]:
    """Algorithm 1's spaces: each one's pole, and its mixing coefficient n_k / sum(n)."""
    count = min(spaces, int(np.count_nonzero(weights)))
    poles, clusters = riemannian_kmeans(positives, count, weights=weights, rng=rng, **stopping)
    masses = np.bincount(clusters, weights, count)
    return poles[masses > 0], masses[masses > 0] / masses.sum()


def distant_seeds(
    stack: Stack, weights: Floats, count: int, rng: np.random.Generator
) -> tuple[Poles, Floats]:
    """k-means++: points drawn by their squared distance from those before. Also the distances, (count, n)."""
    if not 1 <= count <= (available := np.count_nonzero(weights)):
        raise PasserbyError(f"cannot form {count} clusters from {available} matrices of positive weight")
    seeds, distances = np.empty(count, np.intp), np.empty((count, len(stack)), stack.dtype)
    odds = shares = weights / weights.max()
    for k in range(count):
        seeds[k] = rng.choice(len(stack), p=odds / odds.sum())
        distances[k] = distances_to(stack, Poles(*stack.factors(seeds[k : k + 1])))[0]
        odds = shares * (
            np.square(distances[: k + 1].min(axis=0), dtype=np.float64) + 1e-30
        )  # for duplicates
    return Poles(*stack.factors(seeds)), distances


def distances_to(stack: Stack, poles: Poles) -> Floats:
    """From every pole to every matrix, of shape (poles, matrices)."""
    pole_rows, rows = np.indices((len(poles.frames), len(stack))).reshape(2, -1)
    return spectral_map(DISTANCE, stack, rows, poles, pole_rows, stack.dtype).reshape(-1, len(stack))


def lloyd(
    stack: Stack, weights: Floats, seeds: Poles, distances: Floats, max_iterations: int, tolerance: float
) -> Clustering:
    """Alternate between assigning points and moving poles, from `seeds` at `distances` from the points.

    Each round takes just one step of eq. 7, since the clusters are about to change. Elkan's lower bounds then
    spare most distances: a pole comes no nearer to any point than by the length of its move.
    """
    descent, rows, clusters = Descent(seeds, tolerance, stack.dtype), np.arange(len(stack)), len(distances)
    shares = (weights / weights.max()).astype(stack.dtype)
    bounds, assignment = distances.copy(), distances.argmin(axis=0)
    iterations = 0
    while True:
        vectors = spectral_map(TANGENT_VECTOR, stack, rows, descent.poles, assignment, stack.dtype)
        nearest = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        if iterations:
            moved = _reassign(stack, descent.poles, assignment, nearest, bounds)
            vectors[moved] = spectral_map(
                TANGENT_VECTOR, stack, moved, descent.poles, assignment[moved], stack.dtype
            )
        membership = (assignment == np.arange(clusters)[:, None]) * shares
        masses = np.maximum(membership.sum(axis=1, keepdims=True), np.finfo(stack.dtype).tiny)
        directions = membership @ vectors / masses  # an empty cluster's pole stays where it is
        if descent.has_settled(directions) or iterations >= max_iterations:
            poles = descent.poles.matrices().astype(stack.dtype)
            return Clustering(poles, assignment, float(weights @ np.square(nearest)), iterations)
        bounds -= descent.advance(directions).astype(stack.dtype)[:, None]
        iterations += 1


def _reassign(stack: Stack, poles: Poles, assignment: Integers, nearest: Floats, bounds: Floats) -> Integers:
    """Update the last three arguments in place, and return the points that changed cluster."""
    bounds[assignment, np.arange(len(stack))] = nearest
    rivals, rows = np.divmod(np.flatnonzero(bounds < nearest), len(stack))
    bounds[rivals, rows] = spectral_map(DISTANCE, stack, rows, poles, rivals, stack.dtype)[:, 0]
    moved = np.flatnonzero(bounds.min(axis=0) < nearest)
    assignment[moved], nearest[moved] = bounds[:, moved].argmin(axis=0), bounds[:, moved].min(axis=0)
    return moved
