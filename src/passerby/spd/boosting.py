"""LogitBoost (Friedman, Hastie and Tibshirani 2000), for `KTangentBoost` and the covariance cascade alike."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from passerby.arrays import Flags, Floats

Learner = TypeVar("Learner")

MAX_RESPONSE = 3.0
_LEAST_VARIANCE = 1e-12  # keeps the weights from all vanishing once the classes are separated


def probability(scores: Floats) -> Floats:
    """The positive class's probability, 1 / (1 + exp(-2F)), in a form that cannot overflow."""
    return (1 + np.tanh(scores)) / 2


def working_responses(labels: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """The targets (y - p) / p(1 - p) and weights p(1 - p) of one Newton step on the logistic loss.

    The target of a badly misjudged sample grows without bound, so it is clipped. Its weight rises to match,
    which keeps their product at y - p. Otherwise boosting would give up on the samples it gets most wrong.
    """
    signs = np.where(labels, 1.0, -1.0)
    right = probability(signs * scores)
    floored = np.maximum(right, 1 / MAX_RESPONSE)
    return signs / floored, np.maximum(floored * (1 - right), _LEAST_VARIANCE)


def logitboost(
    fit: Callable[[Floats, Floats], tuple[Learner, Floats]],
    labels: Flags,
    sample_weights: Floats | None = None,
    *,
    scores: Floats | None = None,
    learning_rate: float = 1.0,
) -> Iterator[tuple[Learner, Floats]]:
    """Yield each round's learner and the samples' scores F after it, for as long as the caller asks.

    `fit(responses, weights)` is a weighted regression, with weights that sum to one. It returns the learner
    and its outputs f on the samples, and F grows by `learning_rate * f / 2`. `scores` is where F starts.
    """
    current = np.zeros(len(labels)) if scores is None else scores
    while True:
        responses, weights = working_responses(labels, current)
        if sample_weights is not None:
            weights = weights * sample_weights
        learner, outputs = fit(responses, weights / weights.sum())
        current = current + learning_rate / 2 * outputs
        yield learner, current
