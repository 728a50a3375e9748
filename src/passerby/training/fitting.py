"""Fitting one F-DML network: the loss, the optimiser's loop, and the choice of exemplars."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.cluster import KMeans

from passerby.arrays import Floats, Integers, Pixels
from passerby.fdml import scan
from passerby.fdml.affinity import affinity_loss, teacher_affinities
from passerby.fdml.network import Network
from passerby.fdml.plsr import fit_plsr
from passerby.fdml.teachers import hog_luv
from passerby.fdml.vote import vote_margin
from passerby.training.augmentation import Augmentation, augmented
from passerby.training.patches import Patches
from passerby.training.trainable import Architecture

BATCHES_AT_ONCE = 16
EXEMPLARS = 10, 22  # people, and others
OFFSET_WEIGHT = 12.0


@dataclass(frozen=True)
class Schedule:
    steps: int
    rounds: int  # of mining, evenly spaced
    learning_rate: float = 0.02
    weight_decay: float = 0.03
    teacher_weight: float = 0.1  # of the KL loss; 0 where there is no high resolution to learn from


class Source(NamedTuple):
    patches: Patches
    per_batch: int
    is_person: bool


class Batches(NamedTuple):
    """Each field is (batches, windows in a batch, ...), with the sources in order in each batch."""

    windows: Pixels
    offsets: Floats  # NaN where unknown
    affinities: Floats


def _loss(
    outputs: Any, is_person: Any, offsets: Any, affinities: Any, teacher_weight: float
) -> tuple[Any, Any]:
    """The batch's loss, and each window's share of the label loss."""
    embedded, sign = outputs[:, scan.EMBEDDING :], jnp.where(is_person, -1.0, 1.0)
    votes = jax.nn.softplus(sign * vote_margin(embedded, embedded, is_person, leave_one_out=True))
    gates = jax.nn.softplus(sign * outputs[:, scan.GATE])
    known = ~jnp.isnan(offsets)
    errors = outputs[:, scan.OFFSETS : scan.EMBEDDING] - jnp.where(known, offsets, 0)
    # Log sizes are noisier in the labels than positions are, so they count for less.
    misplaced = (known * jnp.sqrt(errors**2 + 0.02**2) * jnp.array([1, 1, 0.25, 0.6])).sum(axis=1)
    loss = (votes + gates).mean() / 2 + OFFSET_WEIGHT * misplaced.mean() / 4
    if teacher_weight:
        loss += teacher_weight * affinity_loss(affinities, embedded)
    return loss, votes


_slopes = jax.jit(jax.grad(_loss, has_aux=True), static_argnums=4)


def _optimiser(schedule: Schedule, parameters: Any) -> Any:
    """Muon for the hidden convolutions, where it needs about half of Adam's steps; Adam for the rest."""
    warm = schedule.steps // 20 + 1

    def rate(peak: float) -> Any:
        rising, falling = (
            optax.linear_schedule(0, peak, warm),
            optax.linear_schedule(peak, 0, schedule.steps - warm),
        )
        return optax.join_schedules([rising, falling], [warm])

    kinds = [("muon", "adam")] * (len(parameters) - 1) + [("adam", "adam")]
    return optax.partition(
        {
            "muon": optax.contrib.muon(rate(schedule.learning_rate), weight_decay=schedule.weight_decay),
            "adam": optax.adamw(rate(schedule.learning_rate / 4), weight_decay=schedule.weight_decay),
        },
        kinds,
    )


class Fit:
    """A network in training. Its sources may grow between calls of `run`."""

    def __init__(
        self,
        architecture: Architecture,
        sources: Sequence[Source],
        augmentation: Augmentation,
        schedule: Schedule,
        rng: np.random.Generator,
        start: Network | None = None,
    ) -> None:
        self.architecture, self.augmentation, self.schedule, self.rng = (
            architecture,
            augmentation,
            schedule,
            rng,
        )
        self.sources = [source for source in sources if source.per_batch and len(source.patches)]
        self._counts = [source.per_batch for source in self.sources]
        self._is_person = np.repeat([source.is_person for source in self.sources], self._counts)
        self._teacher = self._fitted_teacher() if schedule.teacher_weight else None
        self.parameters = (
            architecture.random(rng) if start is None else architecture.restored(start, self._sample()[1])
        )

        optimiser = _optimiser(schedule, self.parameters)
        self._state = optimiser.init(self.parameters)

        @jax.jit
        def update(parameters: Any, gradients: Any, state: Any) -> Any:
            changes, state = optimiser.update(gradients, state, parameters)
            return optax.apply_updates(parameters, changes), state

        self._update = update

    def _draw(self, batches: int) -> list[Integers]:
        return [
            patches.draw(batches * count, self.rng, 0.5 if is_person else 0.03).reshape(batches, count)
            for patches, count, is_person in self.sources
        ]

    def _gathered(self, drawn: list[Integers]) -> tuple[Pixels, Any]:
        pools = [source.patches for source in self.sources]
        pixels = np.hstack([pool.pixels[indices] for pool, indices in zip(pools, drawn, strict=True)])
        facts = np.hstack([pool.facts[indices] for pool, indices in zip(pools, drawn, strict=True)])
        return pixels.reshape(-1, *pixels.shape[2:]), facts.ravel()

    def _fitted_teacher(self) -> Callable[[Pixels], Floats]:
        """The discriminative high-resolution space: PLSR on HOG+LUV of the patches before they are degraded."""

        def features(patches: Pixels) -> Floats:
            return hog_luv(patches[:, 8:-8, 8:-8], cell=8)

        projection = fit_plsr(features(self._gathered(self._draw(24))[0]), np.tile(self._is_person, 24))
        return lambda patches: projection.transform(features(patches)).astype(np.float32)

    def _rendered(self, drawn: list[Integers], rng: np.random.Generator) -> Batches:
        (patches, facts), shape = self._gathered(drawn), (len(drawn[0]), len(self._is_person), -1)
        windows, offsets = augmented(
            patches, facts["height"], self.architecture.window, self.augmentation, rng
        )
        offsets[:, 2] += np.log(facts["aspect"] / self.augmentation.aspect)
        offsets = np.where(self._is_person[:, None], offsets.reshape(shape), np.nan).astype(np.float32)
        affinities = np.zeros(shape[0], np.float32)
        if self._teacher:
            affinities = np.stack(
                [teacher_affinities(points) for points in self._teacher(patches).reshape(shape)]
            )
        return Batches(windows.reshape(*shape[:2], *windows.shape[1:]), offsets, affinities)

    def _sample(self) -> tuple[Pixels, Floats]:
        windows = np.concatenate(self._rendered(self._draw(BATCHES_AT_ONCE), self.rng).windows)
        return windows, self.architecture.inputs(windows)

    def _step(self, windows: Pixels, offsets: Floats, affinities: Floats) -> Floats:
        parameters = jax.tree.map(np.array, self.parameters)
        outputs, backward = self.architecture.forward(parameters, self.architecture.inputs(windows))
        slopes, losses = _slopes(outputs, self._is_person, offsets, affinities, self.schedule.teacher_weight)
        self.parameters, self._state = self._update(self.parameters, backward(slopes), self._state)
        return np.asarray(losses)

    def run(self, steps: int, advance: Callable[[int], None]) -> None:
        """Take steps, while another thread renders the windows of those to come."""
        with ThreadPoolExecutor(1) as renderer:

            def order() -> tuple[list[Integers], Any]:
                drawn = self._draw(BATCHES_AT_ONCE)
                return drawn, renderer.submit(self._rendered, drawn, self.rng.spawn(1)[0])

            coming = order()
            for done in range(0, steps, BATCHES_AT_ONCE):
                (drawn, rendering), count = coming, min(BATCHES_AT_ONCE, steps - done)
                coming = order() if done + count < steps else coming
                batches = list(zip(*rendering.result(), strict=True))[:count]
                losses = np.split(
                    np.stack([self._step(*batch) for batch in batches]), np.cumsum(self._counts)[:-1], axis=1
                )
                for source, indices, own in zip(self.sources, drawn, losses, strict=True):
                    known = source.patches.facts["loss"]
                    known[indices[:count]] = (known[indices[:count]] + own) / 2
                advance(count)

    def network(self) -> Network:
        """The network as it stands. Its exemplars are the windows nearest to the k-means centres of each class."""
        (windows, inputs), architecture = self._sample(), self.architecture
        layers = architecture.quantised(jax.tree.map(np.array, self.parameters), inputs)

        def voting(exemplars: Floats) -> Network:
            return Network(architecture.window, layers, exemplars, EXEMPLARS[0], architecture.normalises)

        blank = np.zeros((sum(EXEMPLARS), len(layers[-1].bias) - scan.EMBEDDING), np.float32)
        embedded, is_person = (
            voting(blank).assess(windows).embedding,
            np.tile(self._is_person, BATCHES_AT_ONCE),
        )
        chosen = []
        for points, count in zip((embedded[is_person], embedded[~is_person]), EXEMPLARS, strict=True):
            clusters = KMeans(count, n_init=1, random_state=self.rng.integers(2**31))
            chosen.append(points[clusters.fit_transform(points).argmin(axis=0)])
        return voting(np.vstack(chosen))
