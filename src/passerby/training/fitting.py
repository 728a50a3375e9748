"""Fitting one F-DML network: the loss, and the optimiser's loop.

The exemplars are learned with the metric, as free points in its space. Windows chosen afterwards as exemplars
ranked about as well, but their vote was no log-odds, so it could not be cut or fused at fixed values.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from passerby import boxes
from passerby.arrays import Floats, Integers, Pixels
from passerby.fdml import scan
from passerby.fdml.affinity import affinity_loss, teacher_affinities
from passerby.fdml.network import Network
from passerby.fdml.plsr import fit_plsr
from passerby.fdml.teachers import hog_luv
from passerby.fdml.vote import vote_margin
from passerby.training.augmentation import Augmentation, augmented
from passerby.training.patches import Source
from passerby.training.recipe import Schedule
from passerby.training.trainable import Architecture, Parameters

# Every result is needed at once, so handing work to another thread only leaves that thread spinning.
jax.config.update("jax_cpu_enable_async_dispatch", False)

BATCHES_AT_ONCE = 16
EXEMPLARS, PEOPLE = 32, 10
ASTRAY = 0.35
OFFSET_WEIGHTS = np.array([6, 5, 1, 3], np.float32)  # labels' sizes are noisier than their positions


class Batch(NamedTuple):
    """What the loss needs to know of some windows."""

    targets: Floats
    offsets: Floats  # NaN where unknown
    affinities: Floats


def _loss(outputs: Any, exemplars: Any, batch: Batch, teacher_weight: float) -> tuple[Any, Any]:
    """The batch's loss, and each window's share of the vote's."""
    embedded = outputs[:, scan.EMBEDDING :]
    margins = vote_margin(embedded, exemplars, jnp.arange(EXEMPLARS) < PEOPLE)
    votes, gates = (
        optax.sigmoid_binary_cross_entropy(odds, batch.targets) for odds in (margins, outputs[:, scan.GATE])
    )
    known = ~jnp.isnan(batch.offsets)
    errors = outputs[:, scan.OFFSETS : scan.EMBEDDING] - jnp.where(known, batch.offsets, 0)
    misplaced = (known * jnp.sqrt(errors**2 + 0.02**2) * OFFSET_WEIGHTS).sum(axis=1)
    loss = (0.7 * votes + 0.3 * gates + misplaced).mean()
    if teacher_weight:
        loss += teacher_weight * affinity_loss(batch.affinities, embedded)
    return loss, votes


_slopes = jax.jit(jax.grad(_loss, (0, 1), has_aux=True), static_argnums=3)


def _fit_of(offsets: Floats, aspect: float) -> Floats:
    """How much a window counts as a person: 1 when it frames them well, falling to 0 as it misses them."""
    seen = boxes.around(np.zeros((1, 2)), np.ones(1), aspect)
    overlaps = boxes.iou(seen, boxes.around(offsets[:, :2], np.exp(offsets[:, 3]), aspect))[0]
    return np.interp(overlaps, [0.3, 0.65], [0, 1])


def _optimiser(schedule: Schedule, parameters: Any) -> Any:
    """Muon for the hidden convolutions, where it needs about half of Adam's steps; Adam for the rest."""
    warm = schedule.steps // 20 + 1

    def rate(peak: float) -> Any:
        rising, falling = (
            optax.linear_schedule(0, peak, warm),
            optax.linear_schedule(peak, 0, schedule.steps - warm),
        )
        return optax.join_schedules([rising, falling], [warm])

    kinds = [("muon", "adam")] * (len(parameters[0]) - 1) + [("adam", "adam")], "adam"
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
        self.parameters: tuple[Parameters, Floats]  # the layers, and the exemplars
        if start is None:
            dimensions = architecture.shapes[-1].channels - scan.EMBEDDING
            self.parameters = (
                architecture.random(rng),
                rng.standard_normal((EXEMPLARS, dimensions), np.float32) / 3,
            )
        else:
            self.parameters = architecture.restored(start, self._sample()), start.exemplars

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
        """The discriminative high-resolution space: PLSR on HOG+LUV of the undegraded patches."""

        def features(patches: Pixels) -> Floats:
            return hog_luv(patches[:, 8:-8, 8:-8], cell=8)

        projection = fit_plsr(features(self._gathered(self._draw(24))[0]), np.tile(self._is_person, 24))
        return lambda patches: projection.transform(features(patches)).astype(np.float32)

    def _rendered(self, drawn: list[Integers], rng: np.random.Generator) -> list[tuple[Pixels, Batch]]:
        (patches, facts), count, aspect = self._gathered(drawn), len(drawn[0]), self.augmentation.aspect
        is_person = np.tile(self._is_person, count)
        # Some people are framed badly on purpose, to teach where the box should go.
        astray = is_person & (rng.random(len(patches)) < ASTRAY)
        windows, offsets = augmented(
            patches,
            self.sources[0].patches.window.person,
            facts["height"],
            self.architecture.window,
            self.augmentation,
            rng,
            astray,
        )
        targets = _fit_of(offsets, aspect) * is_person
        offsets[:, 2] += np.log(facts["aspect"] / aspect)
        offsets[~is_person] = np.nan
        affinities: list[Any] = [None] * count
        if self._teacher:
            affinities = [teacher_affinities(points) for points in np.split(self._teacher(patches), count)]
        batches = map(
            Batch, *(np.split(part.astype(np.float32), count) for part in (targets, offsets)), affinities
        )
        return list(zip(np.split(windows, count), batches, strict=True))

    def _sample(self) -> Floats:
        rendered = self._rendered(self._draw(BATCHES_AT_ONCE), self.rng)
        return self.architecture.inputs(np.concatenate([windows for windows, _ in rendered]))

    def _step(self, windows: Pixels, batch: Batch) -> Floats:
        layers, exemplars = jax.tree.map(np.array, self.parameters)
        outputs, backward = self.architecture.forward(layers, self.architecture.inputs(windows))
        (slopes, of_exemplars), losses = _slopes(outputs, exemplars, batch, self.schedule.teacher_weight)
        self.parameters, self._state = self._update(
            self.parameters, (backward(slopes), of_exemplars), self._state
        )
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
                batches = rendering.result()[:count]
                losses = np.split(
                    np.stack([self._step(*batch) for batch in batches]), np.cumsum(self._counts)[:-1], axis=1
                )
                for source, indices, own in zip(self.sources, drawn, losses, strict=True):
                    known = source.patches.facts["loss"]
                    known[indices[:count]] = (known[indices[:count]] + own) / 2
                advance(count)

    def network(self) -> Network:
        """The network as it stands, in 8 bits."""
        (layers, exemplars), architecture = jax.tree.map(np.array, self.parameters), self.architecture
        quantised = architecture.quantised(layers, self._sample())
        return Network(architecture.window, quantised, exemplars, PEOPLE, architecture.normalises)
