"""F-DML as Li et al. (2018) wrote it, as a scikit-learn estimator on feature vectors."""

from collections.abc import Callable, Sequence
from math import inf
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from passerby.arrays import Flags, Floats, Integers
from passerby.errors import PasserbyError
from passerby.fdml.affinity import teacher_affinities
from passerby.fdml.channel import Channel, fit_channel, fit_fusion
from passerby.fdml.exemplars import from_errors, pair_space, quotas, representatives
from passerby.fdml.metric import learn_metric, radius, shrunk
from passerby.fdml.plsr import fit_plsr
from passerby.fdml.vote import fuse

MAX_EXEMPLARS = 10_000  # the descent holds several n x n arrays: about 5 GB at this size
_FLOATS = [np.float64, np.float32]
_SELECTIONS = ("iterative", "cluster", "random")


class FDMLClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """A nearest-exemplar vote on weak features, under metrics learned from strong ones seen only in training.

    Parameters
    ----------
    n_exemplars : How many training points the metrics are learned on, and then vote.
    selection : How they are chosen. "iterative" is section 3.1: each round adds representatives of the
        errors so far. "cluster" takes representatives of each class at once, and "random" a sample.
    n_rounds : Rounds of the iterative choice.
    warm_rounds : Whether a round's descent starts from the last round's metric, or from a random one.
    n_components : Dimensions of each teacher's space, eq. 2.
    perplexity : Effective neighbours of an exemplar in that space, which sets sigma in eq. 3.
    decay : Penalty on the trace of M, for features of unit total variance. The paper has none.
    shrinkage : The Euclidean metric's share in a blend with the learned one. The paper has none; around 0.6
        steadies a metric that was learned from few exemplars.
    bandwidth : Sigma of eq. 8, as a share of the variance of the differences between exemplars.
    n_neighbors : K of eq. 8. By default every exemplar votes, which leaves no ties at scores of 0 and 1.
    max_iter, tol : Limits of each descent; see `learn_metric`.
    teacher_widths : Splits one `teachers` array into several, by columns. Cross-validation can slice
        such an array by rows, which it cannot do to a list of arrays.
    validation_fraction : With several teachers, the share of the data that is held out to fit eq. 9.
    random_state : Seeds the choice of exemplars and of the held-out data.

    Attributes
    ----------
    channels_ : One `Channel` for each teacher, with its `.metric` M.
    weights_ : The channels' weights in eq. 9.
    exemplar_indices_ : The exemplars' rows in the training data. All channels share them.
    n_iter_ : Steps of the longest descent.
    """

    channels_: list[Channel]
    weights_: Floats
    exemplar_indices_: Integers

    def __init__(
        self,
        n_exemplars: int = 150,
        *,
        selection: str = "iterative",
        n_rounds: int = 5,
        warm_rounds: bool = True,
        n_components: int = 10,
        perplexity: float = 15,
        decay: float = 0.3,
        shrinkage: float = 0.0,
        bandwidth: float = 0.05,
        n_neighbors: int | None = None,
        max_iter: int = 100,
        tol: float = 1e-4,
        teacher_widths: Sequence[int] | None = None,
        validation_fraction: float = 0.2,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_exemplars = n_exemplars
        self.selection = selection
        self.n_rounds = n_rounds
        self.warm_rounds = warm_rounds
        self.n_components = n_components
        self.perplexity = perplexity
        self.decay = decay
        self.shrinkage = shrinkage
        self.bandwidth = bandwidth
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol
        self.teacher_widths = teacher_widths
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, teachers: Any = None, groups: ArrayLike | None = None) -> Self:
        """Learn from low-resolution features `X` (n, d) and their classes `y`.

        `teachers` describes the same n samples at high resolution: an array (n, any), or a list of them to
        fuse. Without it, `X` is its own teacher. Samples that share a value in `groups`, such as a window
        and its mirror image, are held out together.
        """
        self._check_settings()
        features, y = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise PasserbyError("y has only one class, and F-DML needs at least two")
        views = _views(features if teachers is None else teachers, self.teacher_widths, len(features))
        random = check_random_state(self.random_state)

        if len(views) == 1:
            self._fit_channels(features, labels, views, random)
            return self
        held = _held_out(labels, groups, self.validation_fraction, random)
        self._fit_channels(features[~held], labels[~held], [view[~held] for view in views], random)
        self.exemplar_indices_ = np.flatnonzero(~held)[self.exemplar_indices_]
        scores = np.stack([channel.scores(features[held], self.n_neighbors) for channel in self.channels_])
        self.weights_ = fit_fusion(scores[:, np.arange(held.sum()), labels[held]])
        return self

    def _check_settings(self) -> None:
        def require(name: str, kind: type, allowed: str, holds: Callable[[Any], bool]) -> None:
            value = getattr(self, name)
            if not (isinstance(value, kind) and holds(value)):
                raise PasserbyError(f"{name} must be {allowed}, not {value!r}")

        require("selection", str, f"one of {_SELECTIONS}", lambda name: name in _SELECTIONS)
        require("warm_rounds", object, "True or False", lambda flag: isinstance(flag, bool | np.bool_))
        most = MAX_EXEMPLARS
        require("n_exemplars", Integral, f"a whole number from 2 to {most}", lambda n: 2 <= n <= most)
        require("max_iter", Integral, "a whole number of at least 0", lambda n: n >= 0)
        for name in ["n_rounds", "n_components"] + ["n_neighbors"] * (self.n_neighbors is not None):
            require(name, Integral, "a whole number of at least 1", lambda n: n >= 1)
        for name in ("decay", "tol"):
            require(name, Real, "at least 0", lambda x: 0 <= x < inf)
        require("perplexity", Real, "at least 1", lambda x: 1 <= x < inf)
        require("bandwidth", Real, "above 0", lambda x: 0 < x < inf)
        require("shrinkage", Real, "from 0 to 1", lambda x: 0 <= x <= 1)
        require("validation_fraction", Real, "above 0 and below 1", lambda x: 0 < x < 1)
        if self.teacher_widths is not None:
            require("teacher_widths", object, "a list of widths", lambda widths: np.ndim(widths) == 1)

    def _fit_channels(
        self, features: Floats, labels: Integers, views: list[Floats], random: np.random.RandomState
    ) -> None:
        spaces = [fit_plsr(view, labels, self.n_components).transform(view) for view in views]
        joint_space = pair_space(features, spaces, random)
        scale = radius(features)
        rounds = self.n_rounds if self.selection == "iterative" else 1
        self.weights_, self.n_iter_ = np.full(len(views), 1 / len(views)), 0

        chosen: Integers = np.empty(0, np.intp)
        factors: list[Any] = [None] * len(views)
        for round_number in range(1, rounds + 1):
            total = self.n_exemplars * round_number // rounds
            chosen = self._extended(chosen, total, features, labels, joint_space, random)
            exemplars = features[chosen].astype(np.float64)
            # With a perplexity near n, everyone would be everyone's neighbour and teach nothing.
            perplexity = min(self.perplexity, max(len(chosen) / 4, 1))
            for index, space in enumerate(spaces):
                if not self.warm_rounds:
                    factors[index] = random.standard_normal(exemplars.shape) / np.sqrt(len(chosen))
                factors[index], steps = learn_metric(
                    teacher_affinities(space[chosen].astype(np.float64), perplexity),
                    exemplars / scale,
                    factors[index],
                    decay=self.decay,
                    max_steps=self.max_iter,
                    tolerance=self.tol,
                )
                self.n_iter_ = max(self.n_iter_, steps)
            members = labels[chosen] == np.arange(len(self.classes_))[:, None]
            self.channels_ = [
                fit_channel(shrunk(factor, exemplars, self.shrinkage), exemplars, members, self.bandwidth)
                for factor in factors
            ]
        self.exemplar_indices_ = chosen

    def _extended(
        self,
        chosen: Integers,
        total: int,
        features: Floats,
        labels: Integers,
        space: Floats,
        random: np.random.RandomState,
    ) -> Integers:
        """The exemplars `chosen` so far, and as many more as make `total`. Section 3.1."""
        margins = self._margins(features) if len(chosen) else None
        parts = [chosen]
        for label, quota in enumerate(quotas(np.bincount(labels), total)):
            candidates = np.setdiff1d(np.flatnonzero(labels == label), chosen)
            count = quota - int(np.sum(labels[chosen] == label))
            if self.selection == "random":
                picks: Integers = random.permutation(len(candidates))[:count]
            elif margins is None:
                picks = representatives(space[candidates], count, random)
            else:
                picks = from_errors(space[candidates], margins[candidates, label], count, random)
            parts.append(candidates[picks])
        return np.concatenate(parts)

    def _scores(self, features: Floats) -> Floats:
        return fuse([channel.scores(features, self.n_neighbors) for channel in self.channels_], self.weights_)

    def _margins(self, features: Floats) -> Floats:
        """The log of each class's score over that of its best rival."""
        logs = np.log(self._scores(features) + np.finfo(np.float64).tiny)
        second, first = np.sort(logs, axis=1)[:, -2:].T[..., None]
        return logs - np.where(logs == first, second, first)

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=_FLOATS, reset=False)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The fused score of eq. 8 and 9 for each class, as (n, classes)."""
        return self._scores(self._checked(X))

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log-odds of the second class, (n,); with more classes, of each against its best rival.

        Rank by this: it tells apart points whose probability has rounded to 1.
        """
        margins = self._margins(self._checked(X))
        return margins[:, 1] if len(self.classes_) == 2 else margins

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the highest score."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def transform(self, X: ArrayLike) -> Floats:
        """`X` in the classification space of each channel, side by side."""
        features = self._checked(X)
        return np.hstack([channel.embed(features) for channel in self.channels_])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _views(teachers: Any, widths: Sequence[int] | None, count: int) -> list[Floats]:
    """One checked array for each teacher."""
    several = isinstance(teachers, list | tuple) and len(teachers) > 0 and np.ndim(teachers[0]) == 2
    views = [
        check_array(view, dtype=_FLOATS, input_name="teachers")
        for view in (teachers if several else [teachers])
    ]
    for view in views:
        if len(view) != count:
            raise PasserbyError(
                f"a teacher has {len(view)} rows and X has {count}: they must describe the same samples"
            )
    if widths is None:
        return views
    if len(views) > 1 or sum(widths) != views[0].shape[1] or min(widths) < 1:
        found = " and ".join(str(view.shape[1]) for view in views)
        raise PasserbyError(
            f"teacher_widths {list(widths)} must split one array's columns; teachers has {found}"
        )
    return np.split(views[0], np.cumsum(widths)[:-1], axis=1)


def _held_out(
    labels: Integers, groups: ArrayLike | None, fraction: float, random: np.random.RandomState
) -> Flags:
    """Whole groups that hold about `fraction` of each class, and never the last of one."""
    groups = np.arange(len(labels)) if groups is None else np.asarray(groups)
    if groups.shape != labels.shape:
        raise PasserbyError(f"groups must have shape {labels.shape}, one for each sample, not {groups.shape}")
    group_of = np.unique(groups, return_inverse=True)[1]
    sizes = np.zeros((group_of.max() + 1, labels.max() + 1), np.intp)
    np.add.at(sizes, (group_of, labels), 1)
    totals, taken, held = sizes.sum(axis=0), np.zeros_like(sizes[0]), np.zeros(len(sizes), bool)
    for group in random.permutation(len(sizes)):
        if np.any((sizes[group] > 0) & (taken < fraction * totals)) and np.all(taken + sizes[group] < totals):
            held[group], taken = True, taken + sizes[group]
    if not taken.all():
        raise PasserbyError(
            "fusing teachers holds data out, so each class needs samples in at least two groups"
        )
    return held[group_of]
