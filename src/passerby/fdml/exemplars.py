"""Which pairs to learn from and vote with. Li et al. (2018), section 3.1."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.utils.extmath import randomized_svd

from passerby.arrays import Floats, Integers
from passerby.fdml.affinity import squared_distances
from passerby.fdml.metric import radius

_MEMBERS = 50  # points for each component that place a mixture well enough; more only cost time
_STUDENT_AXES = 20


def pair_space(features: Floats, teacher_spaces: list[Floats], random: np.random.RandomState) -> Floats:
    """Where pairs are clustered: the student's principal axes and the teachers' spaces, with equal say."""
    left, strengths, _ = randomized_svd(
        features - features.mean(axis=0), _STUDENT_AXES, n_iter=2, random_state=random
    )
    halves = left * strengths, np.hstack([space / radius(space) for space in teacher_spaces])
    return np.hstack([half / radius(half) for half in halves])


def quotas(class_sizes: Integers, total: int) -> Integers:
    """How many of `total` exemplars each class gets: one, then a share by the square root of its size.

    People are rare among windows, and a proportional share would leave too few of them to learn from.
    """
    # Seats by highest averages: a class never loses one as `total` grows, and never has more than members.
    owners = np.repeat(np.arange(len(class_sizes)), class_sizes)
    seats_held = np.concatenate([np.arange(size) for size in class_sizes])
    order = np.argsort(seats_held / np.sqrt(class_sizes[owners]), kind="stable")
    return np.bincount(owners[order[: max(total, len(class_sizes))]])


def representatives(points: Floats, count: int, random: np.random.RandomState) -> Integers:
    """The indices of `count` distinct `points`, one nearest to each mean of a Gaussian mixture over them."""
    if count == 0 or count >= len(points):
        return np.arange(min(count, len(points)))
    sample = points[random.permutation(len(points))[: _MEMBERS * count]].astype(np.float64)
    mixture = GaussianMixture(count, covariance_type="diag", reg_covar=1e-3, max_iter=20, random_state=random)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # rough means choose as well as exact ones
        means = mixture.fit(sample).means_
    distances = squared_distances(means, points)
    chosen = np.empty(count, np.intp)
    for component in range(count):
        chosen[component] = distances[component].argmin()
        distances[:, chosen[component]] = np.inf
    return chosen


def from_errors(points: Floats, margins: Floats, count: int, random: np.random.RandomState) -> Integers:
    """The indices of `count` representatives of the misclassified `points`, whose `margins` are negative.

    Where there are too few errors, the narrowest successes make up the number.
    """
    hardest = np.argsort(margins, kind="stable")[: max(count, int(np.sum(margins < 0)))]
    return hardest[representatives(points[hardest], count, random)]
