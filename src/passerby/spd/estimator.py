"""What the scikit-learn estimators on SPD matrices have in common."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from passerby.errors import PasserbyError
from passerby.spd.matrices import Stack

Seed = int | np.random.RandomState | None


class SPDEstimator(BaseEstimator):
    """An estimator whose X has shape (n, d, d)."""

    random_state: Seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _require_counts(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < 1:
                raise PasserbyError(f"{name} must be a whole number of at least 1, not {value!r}")

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _stack_like_training(self, X: ArrayLike) -> Stack:
        check_is_fitted(self)
        stack, size = Stack.of_samples("X", X), self.n_features_in_
        if stack.size != size:
            raise PasserbyError(
                f"X must hold {size}x{size} matrices, as in fit, not {stack.size}x{stack.size}"
            )
        return stack
