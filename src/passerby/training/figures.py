"""Drawn people and drawn clutter, made of shaded capsules.

At the size that the models see, they pass for photographs. They bring what a thousand real windows lack: any
background, views from above, true widths, and people who hide one another in known ways.
"""

import math
from typing import NamedTuple

import numpy as np

from passerby.arrays import Flags, Floats, Pixels
from passerby.resample import CHANNELS, to_bytes
from passerby.simd.jit import kernel
from passerby.simd.lanes import convert, load, store

# A capsule is a row of: one end (x, y, radius), the other end, a colour with padding, and its opacity.
ENDS, COLOUR, OPACITY, FIELDS = slice(0, 6), slice(6, 9), 10, 11
SKINS = np.array([[235, 190, 165], [205, 150, 120], [165, 115, 85], [95, 62, 48]])


class Part(NamedTuple):
    """A capsule of each of n bodies, in body heights: to the body's side, up, and forward."""

    start: Floats
    end: Floats
    radii: tuple[Floats | float, Floats | float]
    colour: Floats


@kernel
def _paint(canvases: Pixels, capsules: Floats, lights: Floats, textures: Floats) -> None:
    """Draw each canvas's capsules in order. A light is (x, y, strength), and a texture scales the colours."""
    rows, columns = canvases.shape[1:3]
    for index in range(len(canvases)):
        light_x, light_y, strength = lights[index]
        for part in range(capsules.shape[1]):
            capsule = capsules[index, part]
            x0, y0, r0, x1, y1, r1 = capsule[:6]
            if min(r0, r1, capsule[OPACITY]) <= 0:
                continue
            reach, length = max(r0, r1) + 1, (x1 - x0) ** 2 + (y1 - y0) ** 2 + 1e-6
            colour, texture = (
                load(capsule, 6, CHANNELS),
                textures[(index * 7 + int(capsule[6])) % len(textures)],
            )
            for y in range(max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach) + 1, rows)):
                for x in range(max(int(min(x0, x1) - reach), 0), min(int(max(x0, x1) + reach) + 1, columns)):
                    along = min(
                        max(((x + 0.5 - x0) * (x1 - x0) + (y + 0.5 - y0) * (y1 - y0)) / length, 0.0), 1.0
                    )
                    dx, dy = x + 0.5 - x0 - along * (x1 - x0), y + 0.5 - y0 - along * (y1 - y0)
                    radius = r0 + along * (r1 - r0)
                    cover = min((radius - math.sqrt(dx * dx + dy * dy)) * 0.8 + 0.5, 1.0, 2 * radius)
                    if cover > 0:
                        shade = (1 + strength * (dx * light_x + dy * light_y) / (radius + 0.5)) * texture[
                            y, x
                        ]
                        at = ((index * rows + y) * columns + x) * CHANNELS
                        behind = convert(load(canvases, at, CHANNELS), np.float32)
                        store(
                            canvases,
                            at,
                            to_bytes(behind + (colour * shade - behind) * (cover * capsule[OPACITY])),
                        )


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
    """People who walk or stand."""

    def spread(low: float, high: float) -> Floats:
        return rng.uniform(low, high, count)

    def chance(share: float) -> Flags:
        return rng.random(count) < share

    def point(side: Floats | float, up: Floats | float, forward: Floats | float) -> Floats:
        return np.stack(np.broadcast_arrays(side, up, forward, np.zeros(count))[:3], axis=1)

    def limb(start: Floats, length: float, swing: Floats, splay: Floats) -> Floats:
        return start + length * point(np.sin(splay), -np.cos(swing) * np.cos(splay), np.sin(swing))

    def either(flags: Flags, first: Floats, second: Floats) -> Floats:
        return np.where(flags[:, None], first, second)

    build, lean, phase = spread(0.88, 1.3), rng.normal(0.015, 0.02, count), spread(0, 2 * np.pi)
    stride = spread(0.2, 0.48) * chance(0.75) + 0.04
    top, trousers, shoes = _cloth(count, rng), _cloth(count, rng, denim=0.35), _cloth(count, rng) * 0.8
    skin = SKINS[rng.choice(4, count, p=[0.35, 0.35, 0.2, 0.1])] * spread(0.55, 1.05)[:, None]
    hair = either(chance(0.15), _cloth(count, rng), np.exp(spread(2.6, 4.9))[:, None] * [1, 0.82, 0.68])
    shins, forearms = either(chance(0.12), skin, trousers), either(chance(0.25), skin, top)
    hem, head = spread(0.46, 0.58), point(rng.normal(0, 0.006, count), 0.935, 1.6 * lean + 0.01)

    parts = []
    for side in (-1, 1):
        swing = side * stride * np.sin(phase)
        bend = stride * (0.25 + 1.9 * np.maximum(side * np.cos(phase + 0.6), 0) ** 2)
        hip, splay = point(side * 0.043 * build, 0.5, 0), side * spread(-0.04, 0.07)
        knee = limb(hip, 0.225, swing + 0.1 * stride, splay)
        ankle = limb(knee, 0.235, swing - bend, splay)
        shoulder, reach = (
            point(side * 0.094 * build, 0.79, lean),
            -swing * spread(0.2, 1.1) + spread(-0.1, 0.1),
        )
        elbow = limb(shoulder, 0.165, reach, side * spread(0.03, 0.28))
        wrist = limb(
            elbow, 0.145, reach + spread(0.1, 0.5) + chance(0.3) * spread(0.3, 1.8), side * spread(-0.4, 0.1)
        )
        bag = wrist - point(0, spread(0.05, 0.12), 0)
        parts += [
            Part(hip, knee, (0.052 * build, 0.037 * build), trousers),
            Part(knee, ankle, (0.036 * build, spread(0.021, 0.032)), shins),
            Part(
                ankle - [0, 0.02, 0],
                limb(ankle - [0, 0.02, 0], 0.08, swing - bend + 1.5, splay),
                (0.023, 0.018),
                shoes,
            ),
            Part(shoulder, elbow, (0.034 * build, 0.029 * build), top * spread(0.8, 1.15)[:, None]),
            Part(elbow, wrist, (0.028 * build, 0.022), forearms),
            Part(wrist, wrist + (wrist - elbow) * 0.3, (0.018 * chance(0.7), 0.016), skin),
            Part(
                point(side * 0.04 * build, 0.775, lean),
                point(side * 0.035 * build, hem, 0),
                (0.064 * build, 0.062 * build),
                top,
            ),
            Part(bag, bag - [0, 0.05, 0.02], (spread(0.035, 0.07) * chance(0.1), 0.055), _cloth(count, rng)),
        ]
    coat = Part(
        point(0, 0.6, 0), point(0, spread(0.33, 0.48), 0), (0.08 * build * chance(0.2), 0.1 * build), top
    )
    shirt = Part(
        point(0, 0.78, lean + 0.055),
        point(0, hem, 0.055),
        (spread(0.015, 0.035) * chance(0.25), 0.025),
        _cloth(count, rng),
    )
    rucksack = Part(
        point(0, 0.74, lean - 0.1),
        point(0, 0.62, -0.1),
        (spread(0.05, 0.08) * chance(0.22), 0.07),
        _cloth(count, rng),
    )
    neck = Part(point(0, 0.83, lean), head, (0.036, 0.028), either(chance(0.5), skin * 0.8, top))
    face = Part(head + point(0, 0.005, 0.01), head + point(0, -0.025, 0.017), (0.046, 0.038), skin)
    nape = head - point(0, chance(0.3) * spread(0.03, 0.11), 0.022)
    return [
        *parts,
        coat,
        shirt,
        rucksack,
        neck,
        face,
        Part(head + point(0, 0.018, -0.005), nape, (0.048, 0.044), hair),
    ]


def people(count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Capsules from back to front, each person one unit tall around the origin; and their width : height."""
    parts = _body(count, rng)
    ends = np.stack([np.stack([part.start, part.end], axis=1) for part in parts], axis=1)
    radii = np.stack(
        [np.stack(np.broadcast_arrays(*part.radii, np.zeros(count))[:2], axis=1) for part in parts], axis=1
    )
    yaw, pitch = (
        rng.uniform(0, 2 * np.pi, (count, 1, 1)),
        np.abs(rng.normal(0, 0.35, (count, 1, 1))).clip(0, 0.9),
    )
    side, up, forward = ends.transpose(3, 0, 1, 2)
    x, near = side * np.cos(yaw) + forward * np.sin(yaw), forward * np.cos(yaw) - side * np.sin(yaw)
    y = near * np.sin(pitch) - up * np.cos(pitch)

    absent = np.where(radii.min(axis=2, keepdims=True) > 0, 0, np.nan)
    top, bottom = np.nanmin(y - radii + absent, axis=(1, 2)), np.nanmax(y + radii + absent, axis=(1, 2))
    left, right = np.nanmin(x - radii + absent, axis=(1, 2)), np.nanmax(x + radii + absent, axis=(1, 2))
    centred = np.stack(
        [x - (left + right)[:, None, None] / 2, y - (top + bottom)[:, None, None] / 2, radii], axis=3
    )

    capsules = np.ones((count, len(parts), FIELDS), np.float32)
    capsules[..., ENDS] = centred.reshape(count, -1, 6) / (bottom - top)[:, None, None]
    capsules[..., COLOUR] = np.stack([part.colour for part in parts], axis=1)
    order = (near + 0.25 * up).mean(axis=2).argsort(axis=1)  # the small lift draws coats over trousers
    return np.take_along_axis(capsules, order[..., None], axis=1), (right - left) / (bottom - top)


def shadows(count: int, rng: np.random.Generator) -> Floats:
    capsules = np.zeros((count, 1, FIELDS), np.float32)
    capsules[:, 0, ENDS] = [0, 0.48, 0.03, 0, 0.48, 0.035] + rng.normal(0, 1, (count, 6)) * [
        0.05,
        0,
        0.005,
        0.4,
        0.06,
        0.01,
    ]
    capsules[:, 0, OPACITY] = rng.uniform(-0.3, 0.6, count)
    return capsules


def clutter(count: int, rng: np.random.Generator, pieces: int = 6) -> Floats:
    """Upright things of a person's size and colours that are not people: sticks and lumps in a loose heap."""
    capsules = np.ones((count, pieces, FIELDS), np.float32)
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
    capsules[:, 2:, OPACITY] = rng.random((count, pieces - 2)) < 0.5
    return capsules


def placed(
    capsules: Floats, across: Floats, down: Floats, size: Floats, shown: Flags | bool = True
) -> Floats:
    """Each group of capsules scaled, moved, and kept only where `shown`."""
    capsules, origin = capsules.copy(), np.stack([across, down, 0 * down] * 2, axis=1)
    capsules[..., ENDS] = capsules[..., ENDS] * size[:, None, None] + origin[:, None]
    capsules[..., OPACITY] *= np.reshape(shown, (-1, 1))
    return capsules


def paint(canvases: Pixels, person: float, capsules: Floats, rng: np.random.Generator) -> None:
    """Draw groups of capsules on patches, in their light, and with folds borrowed from their texture."""
    count, rows, columns, _ = canvases.shape
    capsules = placed(capsules, np.full(count, columns / 2), np.full(count, rows / 2), np.full(count, person))
    grey = canvases[..., 1].astype(np.float32)
    ambient = canvases[:, ::4, ::4, :3].mean(axis=(1, 2))
    lighting = ((ambient + 60) / (ambient.mean(axis=1, keepdims=True) + 60)) ** 0.5
    lighting *= ((ambient.mean(axis=1, keepdims=True) + 30) / 150) ** 0.5 * rng.uniform(0.7, 1.15, (count, 1))
    haze = rng.uniform(0, 0.2, (count, 1, 1))
    capsules[..., COLOUR] = capsules[..., COLOUR] * lighting[:, None] * (1 - haze) + haze * ambient[:, None]
    folds = (grey - grey.mean(axis=(1, 2), keepdims=True)) / (grey.std(axis=(1, 2), keepdims=True) + 5)
    textures = np.exp(folds[:, ::-1] * rng.uniform(0.05, 0.35, (count, 1, 1)).astype(np.float32))
    angle = rng.uniform(np.pi, 2 * np.pi, count)
    _paint(canvases, capsules, np.c_[np.cos(angle), np.sin(angle), rng.uniform(0.05, 0.5, count)], textures)
