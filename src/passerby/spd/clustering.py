"""k-means with the geodesic distance and the Karcher mean."""

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.spd.geometry import distance, karcher_mean


def riemannian_kmeans(
    points: Floats,
    count: int,
    *,
    weights: Floats | None = None,
    rng: np.random.Generator,
    max_iterations: int = 100,
    tolerance: float = 1e-4,
) -> tuple[Floats, Integers]:
    """`count` poles for `points` (n, d, d), and the index of each point's nearest pole."""
    weights = np.ones(len(points)) if weights is None else weights
    poles = points[rng.choice(len(points), count, replace=False, p=weights / weights.sum())]
    for _ in range(max_iterations):
        nearest = np.argmin([distance(points, pole) for pole in poles], axis=0)
        previous = poles
        poles = np.stack(
            [
                karcher_mean(points[nearest == k], weights[nearest == k], max_iterations=1)
                for k in range(count)
            ]
        )
        if distance(poles, previous).max() < tolerance:
            break
    return poles, nearest
