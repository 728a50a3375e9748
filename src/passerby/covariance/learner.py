"""The weak learner: a region, and a k-tangent model of its covariance (Sanin et al. 2012, Algorithm 1)."""

from dataclasses import dataclass

import numpy as np

from passerby.arrays import Flags, Floats, Integers, Pixels
from passerby.covariance.descriptors import CONTEXT, DESCRIPTOR, describe_windows, window_contexts
from passerby.covariance.features import BANKS
from passerby.covariance.integrals import Grid, empty_integrals, four_channels, integrate
from passerby.covariance.sampling import draw, inclusion_chances
from passerby.covariance.settings import CascadeSettings
from passerby.simd.lanes import LANES
from passerby.spd.clustering import tangent_poles
from passerby.spd.rational import RationalLog, TangentSpace, fit_logarithm
from passerby.spd.rational_kernels import PACKED, SIDE, unpacked

EIGENVALUES = (0.005, 50.0)  # of a descriptor relative to its pole: where the logarithm is fitted
# Scaling a pole only adds a constant to the tangent vectors. This scale centres descriptors in that range.
_IDENTITY_POLE = 0.2 * np.eye(SIDE)
_CLUSTERED, _CLUSTERING_STEPS = 256, 6  # positives drawn for k-means, and its iterations
_LEAST_SIDE = 0.1  # of a region, as a share of the window's


@dataclass(frozen=True, eq=False)
class Learner:
    """One row of each of a `Cascade`'s arrays."""

    region: Integers
    linear: Floats
    poles: Floats
    weights: Floats
    logarithm: RationalLog


class Samples:
    """Labelled windows as integral images, from which any region's descriptors follow."""

    def __init__(self, windows: Pixels, labels: Flags, grid: Grid, settings: CascadeSettings) -> None:
        self.labels, self.grid, self._ridge = labels, grid, float(settings.ridge)
        self._integrals = empty_integrals(grid.cells, len(windows), len(settings.banks))
        integrate(four_channels(windows), *grid.margin, grid.cell, bank_numbers(settings), self._integrals)
        self._contexts = np.empty(len(windows) * len(settings.banks) * CONTEXT, np.float32)
        window_contexts(self._integrals, grid.cell, float(settings.floor), self._contexts)

    def describe(self, region: Integers, picks: Integers) -> Floats:
        """Descriptors (48, n) of the windows `picks`, whose number is a multiple of 16."""
        descriptors = np.empty((DESCRIPTOR, len(picks)), np.float32)
        describe_windows(self._integrals, self._contexts, picks, region, self._ridge, descriptors)
        return descriptors


def bank_numbers(settings: CascadeSettings) -> Integers:
    numbers = np.array([BANKS.index(name) for name in settings.banks])
    numbers.flags.writeable = False  # like a cascade's own, so that one compilation serves both
    return numbers


def _in_whole_vectors(picks: Integers, responses: Floats, weights: Floats) -> tuple[Integers, Floats, Floats]:
    """Padded with weightless samples. An odd number of vectors keeps rows from colliding in the cache."""
    padding = (0, (LANES - len(picks)) % (2 * LANES))
    return np.pad(picks, padding), np.pad(responses, padding), np.pad(weights / weights.sum(), padding)


def _regress(
    inputs: Floats, responses: Floats, weights: Floats, penalty: float
) -> tuple[Floats, float, float]:
    """Weighted ridge regression on `inputs` (d, n): coefficients, constant, and the variance explained."""
    shares = weights.astype(np.float32)
    means, mean_response = inputs @ shares, responses @ weights
    roots = np.sqrt(shares)
    centred = inputs - means[:, None]
    centred *= roots
    gram = (centred @ centred.T).astype(float)
    moments = centred @ (roots * (responses - mean_response).astype(np.float32))
    gram.flat[:: len(gram) + 1] += penalty * max(gram.trace() / len(gram), 1e-6)
    coefficients = np.linalg.solve(gram, moments)
    return coefficients, float(mean_response - coefficients @ means), float(coefficients @ moments)


@dataclass(frozen=True)
class RegionSearch:
    """Called with LogitBoost's responses and weights, it gives the next learner and its outputs."""

    samples: Samples
    settings: CascadeSettings
    rng: np.random.Generator

    def __call__(self, responses: Floats, weights: Floats) -> tuple[Learner, Floats]:
        chances = inclusion_chances(weights * np.abs(responses), self.settings.screening)
        picks, stands_for = draw(chances, self.rng)
        subset = _in_whole_vectors(picks, responses[picks], weights[picks] * stands_for)
        region = max(self._random_regions(), key=lambda region: self._promise(region, *subset))
        learner, outputs = self._fit(region, *_in_whole_vectors(np.arange(len(weights)), responses, weights))
        return learner, outputs[: len(weights)]

    @property
    def _logarithm(self) -> RationalLog:
        return fit_logarithm(self.settings.nodes, *EIGENVALUES)

    @property
    def _plain(self) -> slice:
        """The entries of a descriptor that the regression sees as they are."""
        return slice(
            0 if self.settings.mapping == "raw" else PACKED, DESCRIPTOR if self.settings.means else PACKED
        )

    def _random_regions(self) -> Integers:
        count, cells = self.settings.candidates, np.array(self.samples.grid.cells)
        least = np.ceil(cells * _LEAST_SIDE)
        # Sides are uniform in their logarithm: large regions overlap each other too much to need many tries.
        sides = (least * ((cells + 1) / least) ** self.rng.random((count, 2))).astype(np.int64)
        starts = self.rng.integers(cells - sides + 1)
        return np.column_stack(
            [self.rng.integers(len(self.settings.banks), size=count), starts, starts + sides]
        )

    def _inputs(self, descriptors: Floats, spaces: list[TangentSpace]) -> Floats:
        """The tangent vectors in each space, above the plain entries."""
        plain = descriptors[self._plain]
        inputs = np.empty((len(spaces) * PACKED + len(plain), descriptors.shape[1]), np.float32)
        for k, space in enumerate(spaces):
            space.vectors(descriptors[:PACKED], out=inputs[k * PACKED : (k + 1) * PACKED])
        inputs[len(spaces) * PACKED :] = plain
        return inputs

    def _positive_shares(self, picks: Integers, weights: Floats) -> Floats:
        """The weights that poles are found with. Negatives form no coherent class, so they have none."""
        shares = weights * self.samples.labels[picks]
        return shares / shares.sum() if shares.any() else weights

    def _promise(self, region: Integers, picks: Integers, responses: Floats, weights: Floats) -> float:
        """What one space explains of the responses. Its pole is the plain mean, which costs nothing."""
        descriptors = self.samples.describe(region, picks)
        if self.settings.mapping == "raw":
            poles: list[Floats] = []
        elif self.settings.mapping == "identity":
            poles = [_IDENTITY_POLE]
        else:
            poles = [unpacked(descriptors[:PACKED] @ self._positive_shares(picks, weights).astype("f4"))]
        inputs = self._inputs(descriptors, [TangentSpace(pole, self._logarithm) for pole in poles])
        return _regress(inputs, responses, weights, self.settings.penalty)[2]

    def _poles(self, descriptors: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Algorithm 1's poles, and their mixing coefficients n_k / sum(n)."""
        if self.settings.mapping == "raw":
            return np.empty((0, SIDE, SIDE)), np.empty(0)
        if self.settings.mapping == "identity":
            return _IDENTITY_POLE[None], np.ones(1)
        count = self.settings.spaces if self.settings.mapping == "k-tangent" else 1
        points = unpacked(descriptors[:PACKED, self.rng.choice(len(shares), _CLUSTERED, p=shares)].T)
        return tangent_poles(
            points, np.ones(_CLUSTERED), count, self.rng, max_iterations=_CLUSTERING_STEPS, tolerance=1e-2
        )

    def _fit(
        self, region: Integers, picks: Integers, responses: Floats, weights: Floats
    ) -> tuple[Learner, Floats]:
        descriptors = self.samples.describe(region, picks)
        poles, mixing = self._poles(descriptors, self._positive_shares(picks, weights))
        spaces = [TangentSpace(pole, self._logarithm) for pole in poles]
        inputs = self._inputs(descriptors, spaces)
        tangent = len(spaces) * PACKED

        if self.settings.joint or len(spaces) < 2:
            coefficients, constant, _ = _regress(inputs, responses, weights, self.settings.penalty)
        else:  # eq. 9: a model g_k in each space, mixed by the clusters' sizes
            coefficients, constant = np.zeros(len(inputs)), 0.0
            for k, share in enumerate(mixing):
                rows = np.r_[k * PACKED : (k + 1) * PACKED, tangent : len(inputs)]
                own, own_constant, _ = _regress(inputs[rows], responses, weights, self.settings.penalty)
                coefficients[rows] += share * own
                constant += share * own_constant
        outputs = coefficients.astype(np.float32) @ inputs + constant

        linear, folded = np.zeros(DESCRIPTOR + 1), np.empty((len(spaces), PACKED))
        linear[self._plain], linear[-1] = coefficients[tangent:], constant
        for k, space in enumerate(spaces):
            folded[k], offset = space.fold(coefficients[k * PACKED : (k + 1) * PACKED])
            linear[-1] += offset
        packed_poles = np.reshape([space.pole for space in spaces], folded.shape)
        return Learner(region, linear, packed_poles, folded, self._logarithm), outputs
