"""Drawn people and drawn clutter, made of shaded capsules.

When small they pass for photographs. They bring what the photographs lack: people seen from straight above.
"""

import math
from typing import NamedTuple

import numpy as np

from passerby.arrays import Flags, Floats, Pixels
from passerby.resample import CHANNELS, frozen, resized, to_bytes
from passerby.simd.jit import kernel
from passerby.simd.lanes import convert, load, store

# A capsule is a row of: one end (x, y, radius), the other end, and a colour.
ENDS, COLOUR, FIELDS = slice(0, 6), slice(6, 9), 10
CANVAS, BODY = 80, 72  # pixels a side, and those of a figure's longer side
SKINS = np.array([[235, 190, 165], [205, 150, 120], [165, 115, 85], [95, 62, 48]])


class Part(NamedTuple):
    """A capsule of each of n bodies, in body heights: to the body's side, up, and forward."""

    start: Floats
    end: Floats
    radii: tuple[Floats | float, Floats | float]
    colour: Floats


@kernel
def _paint(canvas: Pixels, capsules: Floats, light: Floats, folds: Pixels) -> None:
    """Draw the capsules in order, lit from the side that `light` points to, and mottled by `folds`."""
    for part in range(len(capsules)):
        x0, y0, r0, x1, y1, r1 = capsules[part, :6]
        if min(r0, r1) <= 0:
            continue
        reach, length = max(r0, r1) + 1, (x1 - x0) ** 2 + (y1 - y0) ** 2 + 1e-6
        colour, cloth = load(capsules, part * FIELDS + 6, CHANNELS), int(capsules[part, 6]) % CHANNELS
        for y in range(max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach) + 1, CANVAS)):
            for x in range(max(int(min(x0, x1) - reach), 0), min(int(max(x0, x1) + reach) + 1, CANVAS)):
                along = min(max(((x + 0.5 - x0) * (x1 - x0) + (y + 0.5 - y0) * (y1 - y0)) / length, 0.0), 1.0)
                dx, dy = x + 0.5 - x0 - along * (x1 - x0), y + 0.5 - y0 - along * (y1 - y0)
                radius = r0 + along * (r1 - r0)
                cover = min((radius - math.sqrt(dx * dx + dy * dy)) * 0.8 + 0.5, 1.0, 2 * radius)
                if cover > 0:
                    shade = (1 + (dx * light[0] + dy * light[1]) / (radius + 0.5)) * folds[y, x, cloth] / 128
                    at, opacity = (y * CANVAS + x) * CHANNELS, canvas[y, x, 3]
                    behind = convert(load(canvas, at, CHANNELS), np.float32)
                    store(canvas, at, to_bytes(behind + (colour * shade - behind) * cover))
                    canvas[y, x, 3] = opacity + (255 - opacity) * cover


def _cloth(count: int, rng: np.random.Generator, denim: float = 0.0) -> Floats:
    """Mostly dark and dull, as street clothes are."""
    value = np.where(rng.random(count) < 0.45, rng.uniform(12, 55, count), rng.uniform(40, 235, count))
    tint = np.exp(
        rng.normal(0, 1, (count, 3)) * rng.choice([0.04, 0.15, 0.7], (count, 1), p=[0.45, 0.3, 0.25])
    )
    colours = value[:, None] * tint / tint.max(axis=1, keepdims=True)
    jeans = rng.uniform(40, 170, (count, 1)) * [0.6, 0.75, 1]
    return np.where(rng.random((count, 1)) < denim, jeans, colours)


def _body(count: int, rng: np.random.Generator) -> list[Part]:
    """People who walk, stand, stoop or sit."""

    def in_parallel(low: float, high: float) -> Floats:
        return rng.uniform(low, high, count)

    def chance(share: float) -> Flags:
        return rng.random(count) < share

    def point(side: Floats | float, up: Floats | float, forward: Floats | float) -> Floats:
        return np.stack(np.broadcast_arrays(side, up, forward, np.zeros(count))[:3], axis=1)

    def limb(start: Floats, length: float, swing: Floats, splay: Floats) -> Floats:
        return start + length * point(np.sin(splay), -np.cos(swing) * np.cos(splay), np.sin(swing))

    def either(flags: Flags, first: Floats, second: Floats) -> Floats:
        return np.where(flags[:, None], first, second)

    build, lean, phase = in_parallel(0.88, 1.3), rng.normal(0.015, 0.02, count), in_parallel(0, 2 * np.pi)
    seated, bathing = chance(0.12), chance(0.1)
    stride = in_parallel(0.2, 0.48) * (chance(0.75) & ~seated) + 0.04
    lean += chance(0.12) * in_parallel(0, 0.16)
    top, trousers, shoes = _cloth(count, rng), _cloth(count, rng, denim=0.35), _cloth(count, rng) * 0.8
    skin = SKINS[rng.choice(4, count, p=[0.35, 0.35, 0.2, 0.1])] * in_parallel(0.55, 1.05)[:, None]
    hair = either(chance(0.15), _cloth(count, rng), np.exp(in_parallel(2.6, 4.9))[:, None] * [1, 0.82, 0.68])
    top = either(bathing, skin, top)
    shins, forearms = either(chance(0.12) | bathing, skin, trousers), either(chance(0.25), skin, top)
    thigh, knee_bend = seated * in_parallel(1.2, 2.0), seated * in_parallel(-0.3, 1.4)
    hem, head = in_parallel(0.46, 0.58), point(rng.normal(0, 0.006, count), 0.935, 1.6 * lean + 0.01)

    parts = []
    for side in (-1, 1):
        swing = side * stride * np.sin(phase)
        bend = stride * (0.25 + 1.9 * np.maximum(side * np.cos(phase + 0.6), 0) ** 2)
        hip, splay = point(side * 0.043 * build, 0.5, 0), side * in_parallel(-0.04, 0.07)
        knee = limb(hip, 0.225, swing + 0.1 * stride + thigh, splay)
        ankle = limb(knee, 0.235, swing - bend + knee_bend, splay)
        shoulder, reach = (
            point(side * 0.094 * build, 0.79, lean),
            -swing * in_parallel(0.2, 1.1) + in_parallel(-0.1, 0.1),
        )
        elbow = limb(
            shoulder, 0.165, reach, side * (in_parallel(0.03, 0.28) + chance(0.08) * in_parallel(0, 1.5))
        )
        wrist = limb(
            elbow,
            0.145,
            reach + in_parallel(0.1, 0.5) + chance(0.3) * in_parallel(0.3, 1.8),
            side * in_parallel(-0.4, 0.1),
        )
        bag = wrist - point(0, in_parallel(0.05, 0.12), 0)
        parts += [
            Part(hip, knee, (0.052 * build, 0.037 * build), trousers),
            Part(knee, ankle, (0.036 * build, in_parallel(0.021, 0.032)), shins),
            Part(
                ankle - [0, 0.02, 0],
                limb(ankle - [0, 0.02, 0], 0.08, swing - bend + 1.5, splay),
                (0.023, 0.018),
                shoes,
            ),
            Part(shoulder, elbow, (0.034 * build, 0.029 * build), top * in_parallel(0.8, 1.15)[:, None]),
            Part(elbow, wrist, (0.028 * build, 0.022), forearms),
            Part(wrist, wrist + (wrist - elbow) * 0.3, (0.018 * chance(0.7), 0.016), skin),
            Part(
                point(side * 0.04 * build, 0.775, lean),
                point(side * 0.035 * build, hem, 0),
                (0.064 * build, 0.062 * build),
                top,
            ),
            Part(
                bag,
                bag - [0, 0.05, 0.02],
                (in_parallel(0.035, 0.07) * chance(0.1), 0.055),
                _cloth(count, rng),
            ),
        ]
    coat = Part(
        point(0, 0.6, 0),
        point(0, in_parallel(0.33, 0.48), 0),
        (0.08 * build * (chance(0.2) & ~seated & ~bathing), 0.1 * build),
        top,
    )
    shirt = Part(
        point(0, 0.78, lean + 0.055),
        point(0, hem, 0.055),
        (in_parallel(0.015, 0.035) * chance(0.25), 0.025),
        _cloth(count, rng),
    )
    rucksack = Part(
        point(0, 0.74, lean - 0.1),
        point(0, 0.62, -0.1),
        (in_parallel(0.05, 0.08) * chance(0.22), 0.07),
        _cloth(count, rng),
    )
    neck = Part(point(0, 0.83, lean), head, (0.036, 0.028), either(chance(0.5), skin * 0.8, top))
    face = Part(head + point(0, 0.005, 0.01), head + point(0, -0.025, 0.017), (0.046, 0.038), skin)
    nape = head - point(0, chance(0.3) * in_parallel(0.03, 0.11), 0.022)
    return [
        *parts,
        coat,
        shirt,
        rucksack,
        neck,
        face,
        Part(head + point(0, 0.018, -0.005), nape, (0.048, 0.044), hair),
    ]


def people(count: int, rng: np.random.Generator) -> list[Pixels]:
    """Sprites of people, seen from any side, and from any height up to straight above."""
    parts = _body(count, rng)
    ends = np.stack([np.stack([part.start, part.end], axis=1) for part in parts], axis=1)
    radii = np.stack(
        [np.stack(np.broadcast_arrays(*part.radii, np.zeros(count))[:2], axis=1) for part in parts], axis=1
    )
    yaw, pitch = (
        rng.uniform(0, 2 * np.pi, (count, 1, 1)),
        rng.uniform(0, 1.35, (count, 1, 1)),
    )
    side, up, forward = ends.transpose(3, 0, 1, 2)
    x, near = side * np.cos(yaw) + forward * np.sin(yaw), forward * np.cos(yaw) - side * np.sin(yaw)
    y = near * np.sin(pitch) - up * np.cos(pitch)

    capsules = np.zeros((count, len(parts), FIELDS), np.float32)
    capsules[..., ENDS] = np.stack([x, y, radii], axis=3).reshape(count, -1, 6)
    capsules[..., COLOUR] = np.stack([part.colour for part in parts], axis=1)
    # The small lift draws coats over trousers.
    order = (near * np.cos(pitch) + up * (np.sin(pitch) + 0.25)).mean(axis=2).argsort(axis=1)
    return _sprites(np.take_along_axis(capsules, order[..., None], axis=1), rng)


def clutter(count: int, rng: np.random.Generator, pieces: int = 6) -> list[Pixels]:
    """Upright things of a person's size and colours that are not people: sticks and lumps in a loose heap."""
    capsules = np.zeros((count, pieces, FIELDS), np.float32)
    start = rng.normal(0, [0.07, 0.25], (count, pieces, 2))
    angle = rng.normal(0, rng.choice([0.02, 0.25, 1.2], (count, 1)), (count, pieces))
    end = start + rng.uniform(-0.8, 0.8, (count, pieces, 1)) * np.dstack([np.sin(angle), np.cos(angle)])
    start[:, 1:] = np.where(
        rng.random((count, 1, 1)) < 0.4, start[:, :1], start[:, 1:]
    )  # jointed at one point
    radii = np.exp(rng.uniform(-4.5, -2.4, (count, 1, 1)) + rng.normal(0, 0.45, (count, pieces, 2))).clip(
        0, 0.2
    )
    # Street furniture: a post, with something bulky on it.
    posts = np.flatnonzero(rng.random(count) < 0.3)
    start[posts, :2, 0] = end[posts, :2, 0] = rng.normal(0, 0.03, (len(posts), 1))
    start[posts, 0, 1], end[posts, 0, 1] = rng.uniform([-0.9, 0.4], [-0.3, 0.7], (len(posts), 2)).T
    start[posts, 1, 1], end[posts, 1, 1] = rng.uniform([-0.45, -0.3], [-0.1, 0.1], (len(posts), 2)).T
    radii[posts, :2] = rng.uniform([0.01, 0.05], [0.06, 0.17], (len(posts), 2))[..., None]
    capsules[..., ENDS] = np.dstack([start, radii[..., 0], end, radii[..., 1]])
    varied = _cloth(count * pieces, rng).reshape(count, pieces, 3)
    capsules[..., COLOUR] = np.where(rng.random((count, pieces, 1)) < 0.6, varied[:, :1], varied)
    capsules[:, 2:, 2] *= rng.random((count, pieces - 2)) < 0.5
    return _sprites(capsules, rng)


def _sprites(groups: Floats, rng: np.random.Generator) -> list[Pixels]:
    """Each group of capsules, drawn as large as its canvas allows."""
    ends = groups[..., ENDS].reshape(len(groups), -1, 2, 3)
    points, radii = ends[..., :2], ends[..., 2:]
    drawn = radii.min(axis=2, keepdims=True) > 0
    near = np.where(drawn, points - radii, np.inf).min(axis=(1, 2), keepdims=True)
    far = np.where(drawn, points + radii, -np.inf).max(axis=(1, 2), keepdims=True)
    zoom = BODY / (far - near).max(axis=3, keepdims=True)
    border = (CANVAS - BODY) // 2
    groups[..., ENDS] = np.concatenate([(points - near) * zoom + border, radii * zoom], axis=3).reshape(
        len(groups), -1, 6
    )
    sprites = []
    for capsules, (columns, rows) in zip(
        groups, ((far - near) * zoom).reshape(-1, 2).astype(int), strict=True
    ):
        canvas, side = np.zeros((CANVAS, CANVAS, CHANNELS), np.uint8), int(rng.integers(10, 40))
        folds = rng.normal(128, rng.uniform(5, 35), (side, side, CHANNELS)).clip(0, 255).astype(np.uint8)
        _paint(canvas, capsules, rng.normal((0, -0.15), 0.2), resized(folds, (CANVAS, CANVAS)))
        sprites.append(frozen(canvas[: rows + 2 * border, : columns + 2 * border]))
    return sprites
