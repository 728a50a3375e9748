"""One teacher's metric and exemplars, and the weights that fuse several. Li et al. (2018), section 2.3."""

from dataclasses import dataclass

import numpy as np

from passerby.arrays import Flags, Floats
from passerby.fdml.affinity import log_sum_exp
from passerby.fdml.metric import radius
from passerby.fdml.vote import fuse, log_votes

_BLOCK = 1 << 16  # distances held at a time: they stay in cache, and memory is flat in the number of points


@dataclass(frozen=True)
class Channel:
    """A classification space. Its scale is such that eq. 8's sigma is 1."""

    factor: Floats  # (rank, d): L, where M = L'L
    exemplars: Floats  # (exemplars, rank), embedded
    members: Flags  # (classes, exemplars)

    @property
    def metric(self) -> Floats:
        """The Mahalanobis matrix M, (d, d)."""
        return self.factor.T @ self.factor

    def embed(self, features: Floats) -> Floats:
        """`features` (n, d) as (n, rank), where plain distance is the learned one."""
        return features @ self.factor.T.astype(features.dtype)

    def scores(self, features: Floats, neighbours: int | None = None) -> Floats:
        """Eq. 8 for each class, as (n, classes). Each keeps its precision however small it is."""
        step = max(1, _BLOCK // len(self.exemplars))
        embedded = self.embed(features).astype(np.float64)
        blocks = np.split(embedded, range(step, len(embedded), step))
        votes = np.concatenate(
            [log_votes(block, self.exemplars, self.members, neighbours=neighbours) for block in blocks]
        )
        return np.exp(votes - log_sum_exp(votes)[:, None])


def fit_channel(factor: Floats, exemplars: Floats, members: Flags, bandwidth: float) -> Channel:
    """A channel whose sigma is `bandwidth` times the variance of the differences between `exemplars`."""
    embedded = exemplars @ factor.T
    width = np.sqrt(2 * bandwidth) * radius(embedded)
    return Channel(factor / width, embedded / width, members)


def fit_fusion(likelihoods: Floats) -> Floats:
    """Eq. 9's weights, from the score that each channel gave each held-out point's true class (channels, n).

    The fused score is a mixture, so expectation-maximisation finds the weights of the greatest likelihood.
    """
    likelihoods = likelihoods + np.finfo(likelihoods.dtype).tiny
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(1000):
        previous, weights = weights, weights * np.mean(likelihoods / fuse(likelihoods, weights), axis=1)
        if np.abs(weights - previous).max() < 1e-6:
            break
    return weights
