"""The k-tangent spaces model over any scikit-learn model: Sanin et al. (2012), eq. 8-9 and Algorithm 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from passerby.arrays import Flags, Floats
from passerby.errors import PasserbyError
from passerby.spd.clustering import tangent_poles
from passerby.spd.geometry import tangent_vectors


@dataclass(frozen=True, eq=False)
class KTangentModel:
    """Eq. 8: for each space a pole, the share of the positives' weight in its cluster, and a model g."""

    poles: Floats
    shares: Floats
    models: tuple[Any, ...]

    def __call__(self, points: Floats) -> Floats:
        """Eq. 9: G, which is above zero for the positive class."""
        spaces = zip(self.poles, self.models, strict=True)
        return self.shares @ [_output(model, tangent_vectors(points, pole)) for pole, model in spaces]


def fit_k_tangent(
    points: Floats,
    positive: Flags,
    targets: Floats,
    weights: Floats | None,
    *,
    estimator: Any,
    spaces: int,
    rng: np.random.Generator,
    max_iterations: int = 100,
) -> KTangentModel:
    """Algorithm 1: cluster the positives, then fit `estimator` to all `targets` at each cluster's centre."""
    own_weights = np.ones(np.count_nonzero(positive)) if weights is None else weights[positive]
    poles, shares = tangent_poles(points[positive], own_weights, spaces, rng, max_iterations=max_iterations)
    extras = {} if weights is None else {_weight_parameter(estimator): weights}
    models = (_seeded(estimator, rng).fit(tangent_vectors(points, pole), targets, **extras) for pole in poles)
    return KTangentModel(poles, shares, tuple(models))


def _output(model: Any, vectors: Floats) -> Floats:
    if is_classifier(model) and hasattr(model, "decision_function"):
        return model.decision_function(vectors)
    if is_classifier(model) and hasattr(model, "predict_proba"):
        return 2 * model.predict_proba(vectors)[:, 1] - 1
    return np.ravel(model.predict(vectors))


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    # A search, such as GridSearchCV, takes any keyword and hands it to the estimator that it tunes.
    if not has_fit_parameter(estimator, "sample_weight") and not hasattr(estimator, "estimator"):
        raise PasserbyError(
            f"{type(estimator).__name__} takes no sample weights: choose an estimator that does"
        )
    return "sample_weight"


def _seeded(estimator: Any, rng: np.random.Generator) -> Any:
    """A fresh copy, with the seeds that the user left open drawn from `rng`."""
    unset = (name for name, value in estimator.get_params().items() if value is None)
    seeds = {name: int(rng.integers(2**31)) for name in unset if name.endswith("random_state")}
    return clone(estimator).set_params(**seeds)
