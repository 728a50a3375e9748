"""Classifiers of SPD matrices: the k-tangent model alone, and boosted."""

from collections import deque
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target

from passerby.arrays import Flags, Floats
from passerby.errors import PasserbyError
from passerby.spd.boosting import logitboost
from passerby.spd.estimator import Seed, SPDEstimator
from passerby.spd.ktangent import KTangentModel, fit_k_tangent
from passerby.spd.matrices import Stack, checked_weights

_ITERATIONS_PER_ROUND = 10  # of k-means; a weak learner has no use for exact poles


class _OneAgainstRest(ClassifierMixin, SPDEstimator):
    """The paper tells one coherent class from everything else. With more than two, each takes that role."""

    def decision_function(self, X: ArrayLike) -> Floats:
        """Of shape (n,) and above zero for `classes_[1]`; with more than two classes, (n, classes)."""
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def _problems(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Floats, list[Flags]]:
        """The checked matrices and weights, and for each two-class problem, its positives."""
        stack, labels = Stack.of_samples("X", X), column_or_1d(y)
        stack.factors()  # clustering sees one class at a time, and would give an unfit matrix the wrong index
        weights = checked_weights("sample_weight", sample_weight, len(stack))
        if len(labels) != len(stack):
            raise PasserbyError(f"y must have {len(stack)} labels, one for each matrix, not {len(labels)}")
        if (kind := type_of_target(labels, "y")) not in ("binary", "multiclass"):
            raise PasserbyError(
                f"y must hold classes, as whole numbers or strings, but its values are {kind}"
            )
        classes = np.unique(labels[weights > 0])
        if len(classes) < 2:
            raise PasserbyError(f"y must have two or more classes of positive weight, not only {classes[0]}")
        self.classes_, self.n_features_in_ = classes, stack.size
        kept = slice(None) if weights.all() else weights > 0
        positives = [labels[kept] == label for label in (classes[1:] if len(classes) == 2 else classes)]
        return stack.matrices[kept], weights[kept], positives


def _columns(scores: ArrayLike) -> Floats:
    """One row a problem, in the shape that `decision_function` gives."""
    rows = np.asarray(scores)
    return rows[0] if len(rows) == 1 else rows.T


def _from_log_odds(log_odds: Floats) -> Floats:
    """Class probabilities. Logarithms keep them apart even where every problem says no with certainty."""
    logs = -np.logaddexp(0, -(np.column_stack([-log_odds, log_odds]) if log_odds.ndim == 1 else log_odds))
    return np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))


class KTangentClassifier(_OneAgainstRest):
    """Classifies SPD matrices (n, d, d) in several tangent spaces at once: Sanin et al. (2012), Algorithm 1.

    With two classes the poles come from `classes_[1]` alone, so give the coherent class the greater label.

    Parameters
    ----------
    estimator : g, the scikit-learn classifier or regressor that is fitted in each space, to labels of -1 and
        1. Logistic regression if None.
    n_spaces : K. A class with fewer matrices gets one space for each.
    random_state : seeds the clustering, and g unless it has a seed of its own.

    Attributes
    ----------
    classes_ : the labels, sorted.
    models_ : a `KTangentModel` for `classes_[1]`; with more than two classes, one for each.
    """

    def __init__(self, estimator: Any = None, *, n_spaces: int = 3, random_state: Seed = None) -> None:
        self.estimator = estimator
        self.n_spaces = n_spaces
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._require_counts("n_spaces")
        points, weights, problems = self._problems(X, y, sample_weight)
        rng = self._generator()
        self.models_ = [
            fit_k_tangent(
                points,
                positive,
                np.where(positive, 1, -1),
                None if sample_weight is None else weights,
                estimator=self._model(),
                spaces=self.n_spaces,
                rng=rng,
            )
            for positive in problems
        ]
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Eq. 9, over g's `decision_function`, or else its 2p - 1, or else its predictions."""
        points = self._stack_like_training(X).matrices
        return _columns([model(points) for model in self.models_])

    @available_if(lambda self: hasattr(self._model(), "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> Floats:
        """From `decision_function`, so that the two agree. A decision function of g is read as log-odds."""
        scores = self.decision_function(X)
        if not hasattr(self._model(), "decision_function"):
            scores = 2 * np.arctanh(scores.clip(-1 + 1e-15, 1 - 1e-15))
        return _from_log_odds(scores)

    def _model(self) -> Any:
        return LogisticRegression(max_iter=1000) if self.estimator is None else self.estimator


class KTangentBoost(_OneAgainstRest):
    """LogitBoost on SPD matrices (n, d, d), with the k-tangent model as its weak learner.

    Each round clusters the positives under that round's weights, so the poles move to the hard samples.
    With two classes the positives are `classes_[1]`.

    Parameters
    ----------
    estimator : g, a scikit-learn regressor that takes sample weights. Ridge regression if None.
    n_spaces : K. With 1, this is the method of Tuzel, Porikli and Meer (2008).
    n_estimators : the number of rounds.
    learning_rate : shrinks each round's step.
    random_state : seeds the clustering, and g unless it has a seed of its own.

    Attributes
    ----------
    classes_ : the labels, sorted.
    rounds_ : for each round, a list of `KTangentModel` like `KTangentClassifier.models_`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_spaces: int = 3,
        n_estimators: int = 30,
        learning_rate: float = 0.5,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.n_spaces = n_spaces
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._require_counts("n_spaces", "n_estimators")
        if not 0 < self.learning_rate < np.inf:
            raise PasserbyError(f"learning_rate must be above zero, not {self.learning_rate}")
        if self.estimator is not None and is_classifier(self.estimator):
            name = type(self.estimator).__name__
            raise PasserbyError(f"LogitBoost fits real numbers, so estimator must be a regressor, not {name}")
        points, weights, problems = self._problems(X, y, sample_weight)
        rng = self._generator()
        boosted = [self._boost(points, positive, weights, rng) for positive in problems]
        self.rounds_ = [list(models) for models in zip(*boosted, strict=True)]
        self._step = self.learning_rate / 2
        return self

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Floats]:
        """`decision_function` after each round."""
        points = self._stack_like_training(X).matrices
        return accumulate(
            self._step * _columns([model(points) for model in models]) for models in self.rounds_
        )

    def decision_function(self, X: ArrayLike) -> Floats:
        """LogitBoost's F, which is half the log-odds."""
        return deque(self.staged_decision_function(X), maxlen=1).pop()

    def predict_proba(self, X: ArrayLike) -> Floats:
        return _from_log_odds(2 * self.decision_function(X))

    def _boost(
        self, points: Floats, positive: Flags, sample_weights: Floats, rng: np.random.Generator
    ) -> list[KTangentModel]:
        def fit_round(responses: Floats, weights: Floats) -> tuple[KTangentModel, Floats]:
            model = fit_k_tangent(
                points,
                positive,
                responses,
                weights * sample_weights.sum(),  # the total that g's penalty is measured against
                estimator=Ridge() if self.estimator is None else self.estimator,
                spaces=self.n_spaces,
                rng=rng,
                max_iterations=_ITERATIONS_PER_ROUND,
            )
            return model, model(points)

        rounds = logitboost(fit_round, positive, sample_weights, learning_rate=self.learning_rate)
        return [model for model, _ in islice(rounds, self.n_estimators)]
