"""Scenes staged on patches with drawn people, clutter and neighbours."""

import numpy as np

from passerby.arrays import Flags, Floats, Pixels
from passerby.resample import crops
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
        figures.paint(canvases, into.window.person, np.hstack([*behind, bodies, *in_front]), rng)
        into.add(canvases, into.window.person, aspects)


def stage_company(people: Patches, count: int, into: Patches, rng: np.random.Generator) -> None:
    """Real people with drawn ones, or clutter, in front."""
    for _ in range(count // AT_ONCE):
        canvases = _canvases(people, AT_ONCE, rng)
        figures.paint(
            canvases,
            into.window.person,
            np.hstack([_companions(AT_ONCE, 0.6, 0.2, 1, rng), _props(AT_ONCE, 0.5, rng)]),
            rng,
        )
        into.add(canvases, into.window.person)


def _stacked(count: int, shown: Flags, rng: np.random.Generator) -> Floats:
    """A shorter person under another, or under clutter, who together fill a tall one's box."""
    size, across = rng.uniform(0.5, 0.68, count), rng.normal(0, 0.05, (2, count))
    lift, is_person = (1 - size) / 2, rng.random(count) < 0.6
    return np.hstack(
        [
            figures.placed(figures.people(count, rng)[0], across[0], -lift, 0.93 * size, shown & is_person),
            figures.placed(figures.people(count, rng)[0], across[1], lift, size, shown),
            figures.placed(
                figures.clutter(count, rng, 3), across[0], -0.6 * lift, size + 0.2, shown & ~is_person
            ),
        ]
    )


def stage_decoys(backgrounds: Patches, count: int, into: Patches, rng: np.random.Generator) -> None:
    """What is drawn in the same way but is no match: clutter, and people who are far off in size or place."""
    for _ in range(count // AT_ONCE):
        canvases = _canvases(backgrounds, AT_ONCE, rng)
        kind = rng.choice(6, AT_ONCE, p=[0.42, 0.16, 0.05, 0.09, 0.08, 0.2])
        thing, larger, smaller, above, between, stacked = kind == np.arange(6)[:, None]
        sign, zero = rng.choice([-1, 1], AT_ONCE), np.zeros(AT_ONCE)
        size = np.select(
            [larger, smaller], [rng.uniform(1.9, 4, AT_ONCE), rng.uniform(0.3, 0.52, AT_ONCE)], 1
        )
        across = np.where(between, rng.uniform(0.33, 0.5, AT_ONCE), rng.normal(0, 0.07, AT_ONCE) * size)
        down = np.where(
            above, sign * rng.uniform(0.5, 0.9, AT_ONCE), rng.uniform(-0.5, 0.5, AT_ONCE) * np.abs(size - 1)
        )
        groups = [
            figures.placed(figures.shadows(AT_ONCE, rng), zero, zero, size, thing),
            figures.placed(figures.clutter(AT_ONCE, rng), zero, zero, size, thing),
            figures.placed(figures.people(AT_ONCE, rng)[0], across, down, size, ~(thing | stacked)),
            figures.placed(figures.people(AT_ONCE, rng)[0], -across, down, size, between & (sign > 0)),
            _stacked(AT_ONCE, stacked, rng),
        ]
        figures.paint(canvases, into.window.person, np.hstack(groups), rng)
        into.add(canvases, into.window.person, loss=0.3)


def _pasted(canvas: Pixels, patch: Pixels, shift: tuple[int, int], strength: float, person: float) -> Pixels:
    """A copy of `canvas`, plus how a patch's person differs from the ground beside them. Heat adds up so."""
    rows, columns = patch.shape[:2]
    down, across = np.ogrid[-rows / 2 + 0.5 : rows / 2, -columns / 2 + 0.5 : columns / 2]
    reach = np.hypot((down - shift[0]) / (0.7 * person), (across - shift[1]) / (0.45 * person))
    opacity = strength * (5 * (1 - reach)).clip(0, 1)[..., None]
    heat = np.roll(patch, shift, (0, 1)) - np.median(patch[::8, [0, -1]], axis=(0, 1))
    levels = np.append(canvas[..., :3], patch[..., :3])
    return (canvas + opacity * heat + 0.5).clip(levels.min(), levels.max()).astype(np.uint8)


def stage_cut_outs(
    people: Patches, backgrounds: Patches, count: int, into: Patches, rng: np.random.Generator
) -> None:
    """Real people beside other real people, or fainter and on other ground. For thermal images."""
    for first, second in rng.integers(len(people), size=(count, 2)):
        patch, facts = people.pixels[first], people.facts[first]
        if rng.random() < 0.5:
            angle, reach = rng.uniform(0, 2 * np.pi), rng.uniform(0.6, 1.2) * people.window.person
            shift = round(0.7 * reach * np.sin(angle)), round(0.42 * reach * np.cos(angle))
            staged = _pasted(patch, people.pixels[second], shift, 1, people.window.person)
        else:
            staged = _pasted(
                backgrounds.pixels[rng.integers(len(backgrounds))],
                patch,
                (0, 0),
                rng.uniform(0.5, 1.1),
                people.window.person,
            )
        into.add(staged[None], facts["height"], facts["aspect"])


def stage_huddles(people: Patches, count: int, into: Patches, rng: np.random.Generator) -> None:
    """Two or three shorter real people, who together fill a tall one's box."""
    window = people.window

    def shrunk(size: float, lift: float) -> Pixels:
        seen = window.around(window.centre) / size
        seen += (
            np.tile([window.columns, window.rows], 2) / 2 * (1 - 1 / size)
            + np.array([0, 1, 0, 1]) * lift / size
        )
        return crops(people.pixels[rng.integers(len(people))], seen, window.shape)[0]

    for size in rng.uniform(0.42, 0.62, count):
        lift = (1 - size) / 2 * window.person
        canvas = shrunk(size, -lift)
        for down in (-lift, rng.uniform(-lift, lift))[: rng.integers(1, 3)]:
            canvas = _pasted(
                canvas,
                shrunk(size, 0),
                (round(down), round(rng.normal(0, 0.13 * window.person))),
                1,
                size * window.person,
            )
        into.add(canvas[None], window.person, loss=0.3)
