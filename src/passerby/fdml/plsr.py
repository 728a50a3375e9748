"""The teacher's discriminative space, by partial least squares regression. Li et al. (2018), eq. 2."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from passerby.arrays import Floats


@dataclass(frozen=True)
class Projection:
    """The paper's W, with the mean that it is measured from."""

    mean: Floats  # (d,)
    directions: Floats  # (d, components)

    def transform(self, features: Floats) -> Floats:
        """`features` (n, d) as (n, components)."""
        return (features - self.mean) @ self.directions


def fit_plsr(features: Floats, labels: ArrayLike, components: int = 10) -> Projection:
    """The directions in `features` (n, d) that covary most with the class `labels` (n,), one after another.

    The result is that of NIPALS. Deflating the cross-covariance instead of the features (Dayal and
    MacGregor, 1997) costs only two passes over them for each direction. Directions past the point where
    no covariance is left are zero.
    """
    mean = features.mean(axis=0, dtype=np.float64).astype(np.result_type(features, np.float32))
    centred = features - mean
    indicators = (np.asarray(labels)[:, None] == np.unique(labels)).astype(mean.dtype)
    covariance = centred.T @ (indicators - indicators.mean(axis=0))
    noise = 100 * np.finfo(mean.dtype).eps * np.linalg.norm(covariance, 2)

    directions, loadings = np.zeros((2, components, len(mean)), mean.dtype)
    for index in range(components):
        left, strengths, _ = np.linalg.svd(covariance, full_matrices=False)
        if strengths[0] <= noise:
            break
        # Undo the deflations so far, so that the direction applies to the features as given.
        directions[index] = left[:, 0] - (loadings @ left[:, 0]) @ directions
        scores = centred @ directions[index]
        loadings[index] = scores @ centred / (scores @ scores)
        covariance -= np.outer(loadings[index], directions[index] @ covariance)
    return Projection(mean, np.ascontiguousarray(directions.T))
