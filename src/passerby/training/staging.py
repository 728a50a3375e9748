"""Scenes staged on patches with drawn people, clutter and neighbours."""

import numpy as np

from passerby.arrays import Floats, Pixels
from passerby.training import figures
from passerby.training.patches import Patches

AT_ONCE = 1000


def _companions(count: int, share: float, nearest: float, nearer: float, rng: np.random.Generator) -> Floats:
    """People beside the central one: lower and larger where `nearer` is 1, the reverse where it is -1."""
    depth = rng.uniform(0, 1, count) ** 2 * nearer
    across = rng.uniform(nearest, 0.55, count) * rng.choice([-1, 1], count)
    size = np.exp(rng.normal(0, 0.05, count) + 0.1 * depth)
    down = 0.6 * depth * (rng.random(count) < 0.6) + rng.normal(0, 0.03, count)
    across *= np.where(np.abs(down) > 0.2, rng.random(count), 1)  # seen from above, people line up as well
    return figures.placed(figures.people(count, rng)[0], across, down, size, rng.random(count) < share)


def _props(count: int, share: float, rng: np.random.Generator) -> Floats:
    across, down = rng.normal(0, 0.22, count), rng.uniform(-0.4, 0.6, count)
    return figures.placed(
        figures.clutter(count, rng, 3), across, down, rng.uniform(0.4, 1.6, count), rng.random(count) < share
    )


def _canvases(pool: Patches, count: int, rng: np.random.Generator) -> Pixels:
    """Copies of patches that are sharp enough to draw on."""
    heights = pool.facts["height"]
    return pool.pixels[
        rng.choice(np.flatnonzero(heights >= min(0.6 * pool.window.person, np.median(heights))), count)
    ]


def stage_people(backgrounds: Patches, count: int, into: Patches, rng: np.random.Generator) -> None:
    for _ in range(count // AT_ONCE):
        canvases = _canvases(backgrounds, AT_ONCE, rng)
        bodies, aspects = figures.people(AT_ONCE, rng)
        behind = [
            _props(AT_ONCE, 0.15, rng),
            figures.shadows(AT_ONCE, rng),
            _companions(AT_ONCE, 0.3, 0.1, -1, rng),
        ]
        in_front = [_companions(AT_ONCE, 0.25, 0.13, 1, rng), _props(AT_ONCE, 0.2, rng)]
        figures.paint(canvases, np.hstack([*behind, bodies, *in_front]), rng)
        into.add(canvases, into.window.person, aspects)


def stage_company(people: Patches, count: int, into: Patches, rng: np.random.Generator) -> None:
    """Real people with drawn ones, or clutter, in front."""
    for _ in range(count // AT_ONCE):
        canvases = _canvases(people, AT_ONCE, rng)
        figures.paint(
            canvases, np.hstack([_companions(AT_ONCE, 0.6, 0.2, 1, rng), _props(AT_ONCE, 0.5, rng)]), rng
        )
        into.add(canvases, into.window.person)


def stage_decoys(backgrounds: Patches, count: int, into: Patches, rng: np.random.Generator) -> None:
    """What is drawn in the same way but is no match: clutter, and people who are far off in size or place."""
    for _ in range(count // AT_ONCE):
        canvases = _canvases(backgrounds, AT_ONCE, rng)
        kind = rng.choice(5, AT_ONCE, p=[0.5, 0.2, 0.08, 0.12, 0.1])
        _, larger, smaller, above, between = kind == np.arange(5)[:, None]
        sign, zero = rng.choice([-1, 1], AT_ONCE), np.zeros(AT_ONCE)
        size = np.select(
            [larger, smaller], [rng.uniform(1.9, 4, AT_ONCE), rng.uniform(0.3, 0.52, AT_ONCE)], 1
        )
        across = np.where(between, rng.uniform(0.33, 0.5, AT_ONCE), rng.normal(0, 0.07, AT_ONCE) * size)
        down = np.where(
            above, sign * rng.uniform(0.5, 0.9, AT_ONCE), rng.uniform(-0.5, 0.5, AT_ONCE) * np.abs(size - 1)
        )
        groups = [
            figures.placed(figures.shadows(AT_ONCE, rng), zero, zero, size, kind == 0),
            figures.placed(figures.clutter(AT_ONCE, rng), zero, zero, size, kind == 0),
            figures.placed(figures.people(AT_ONCE, rng)[0], across, down, size, kind > 0),
            figures.placed(figures.people(AT_ONCE, rng)[0], -across, down, size, between & (sign > 0)),
        ]
        figures.paint(canvases, np.hstack(groups), rng)
        into.add(canvases, into.window.person, loss=0.3)


def stage_groups(people: Patches, count: int, into: Patches, rng: np.random.Generator) -> None:
    """Real people beside real people, who are cut out by how they differ from the ground around them."""
    rows, columns, person = people.window
    down, across = np.ogrid[-rows / 2 + 0.5 : rows / 2, -columns / 2 + 0.5 : columns / 2]
    inside = (6 * (1 - np.hypot(down / (0.58 * person), across / (columns / 2 - 0.22 * person)))).clip(0, 1)
    for first, second in rng.integers(len(people), size=(count, 2)):
        other, facts = people.pixels[second].astype(np.float32), people.facts[first]
        contrast = np.abs(other - np.median(other[::8, [0, -1]], axis=(0, 1)))[..., :3].max(axis=2) * inside
        opacity = (3 * contrast / (contrast.max() + 1) - 0.7).clip(0, 1)[..., None]
        angle = rng.uniform(0, 2 * np.pi)
        shift = (
            rng.uniform(0.6, 1.2) * person * np.array([0.7 * np.sin(angle), 0.42 * np.cos(angle)])
        ).astype(int)
        source = tuple(
            slice(max(-step, 0), size - max(step, 0))
            for step, size in zip(shift, (rows, columns), strict=True)
        )
        target = tuple(
            slice(max(step, 0), size - max(-step, 0))
            for step, size in zip(shift, (rows, columns), strict=True)
        )
        canvas = people.pixels[first].copy()
        canvas[target] = canvas[target] + (other[source] - canvas[target]) * opacity[source]
        into.add(canvas[None], facts["height"], facts["aspect"])
