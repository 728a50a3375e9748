"""Riemannian k-means as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from passerby.arrays import Floats, Integers
from passerby.errors import PasserbyError
from passerby.spd.clustering import distances_to, distant_seeds, lloyd
from passerby.spd.estimator import Seed, SPDEstimator
from passerby.spd.matrices import Stack, checked_weights
from passerby.spd.poles import Poles


class RiemannianKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, SPDEstimator):
    """k-means on SPD matrices (n, d, d), with the geodesic distance and the Karcher mean.

    Parameters
    ----------
    n_clusters : the number of clusters.
    init : "k-means++", or the first centres, of shape (n_clusters, d, d).
    n_init : how many k-means++ starts to try. The one that ends with the least inertia is kept.
    max_iter : the most iterations of one start.
    tol : a start ends once every centre is within this distance of its cluster's mean.
    random_state : seeds the starts.

    Attributes
    ----------
    cluster_centers_ : (n_clusters, d, d).
    labels_ : each training matrix's nearest centre.
    inertia_ : the weighted sum of squared distances to those centres.
    n_iter_ : the iterations that the kept start took.
    """

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        init: str | ArrayLike = "k-means++",
        n_init: int = 10,
        max_iter: int = 100,
        tol: float = 1e-4,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        self._require_counts("n_clusters", "n_init", "max_iter")
        stack = Stack.of_samples("X", X)
        weights = checked_weights("sample_weight", sample_weight, len(stack))
        runs = (
            lloyd(stack, weights, *start, self.max_iter, self.tol) for start in self._starts(stack, weights)
        )
        best = min(runs, key=lambda run: run.inertia)
        self.cluster_centers_, self.labels_ = best.poles, best.assignment
        self.inertia_, self.n_iter_ = best.inertia, best.iterations
        self.n_features_in_, self._n_features_out = stack.size, self.n_clusters
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The distances from each matrix to each centre, of shape (n, n_clusters)."""
        return self._distances(X).T

    def predict(self, X: ArrayLike) -> Integers:
        return self._distances(X).argmin(axis=0)

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X."""
        nearest = self._distances(X).min(axis=0)
        return -float(checked_weights("sample_weight", sample_weight, len(nearest)) @ np.square(nearest))

    def _distances(self, X: ArrayLike) -> Floats:
        stack = self._stack_like_training(X)
        return distances_to(stack, Poles.triangular(Stack.of("cluster_centers_", self.cluster_centers_)))

    def _starts(self, stack: Stack, weights: Floats) -> list[tuple[Poles, Floats]]:
        if isinstance(self.init, str):
            if self.init != "k-means++":
                raise PasserbyError(f"init must be 'k-means++' or an array of centres, not {self.init!r}")
            rng = self._generator()
            return [distant_seeds(stack, weights, self.n_clusters, rng) for _ in range(self.n_init)]
        centres, expected = Stack.of("init", self.init), (self.n_clusters, stack.size, stack.size)
        if centres.shape != expected:
            raise PasserbyError(f"init must have shape {expected}, not {centres.shape}")
        seeds = Poles.triangular(centres)
        return [(seeds, distances_to(stack, seeds))]
