"""Patches to training windows: moved, hidden in part, recoloured, and degraded as distant people are.

People and background go through the very same steps, or a model would learn the steps instead.
"""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from passerby.arrays import Flags, Floats, Integers, Pixels
from passerby.fdml.network import Window
from passerby.resample import CHANNELS, resized, to_bytes
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import LANES, convert, lane, load, store

DETAIL = 0.62  # patches are warped at about this scale or more, where bilinear sampling does not alias
GROUP = 48  # windows that share a resolution and a JPEG quality
ASTRAY = np.array([0.12, 0.12, 0.25])  # how far off badly framed windows are: across, down, log height
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Augmentation:
    aspect: float = 0.41  # the width : height that offsets are measured from
    shift: float = 0.05  # of the person's height, at most
    zoom: float = 0.1  # at most, as a logarithm
    stretch: float = 0.12
    rotation: float = 0.06  # radians, a standard deviation
    hidden: float = 0.2  # the share of windows with something in front
    cut_off: float = 0.1  # the share at the image's edge
    shortest: float = 10  # people are shrunk to heights from this,
    shrunk: float = 0.6  # in this share of the windows
    inverted: float = 0.0  # the share shown as negatives, for thermal cameras
    lighting: float = 1.0  # scales the changes of contrast and exposure
    colour: bool = True


@inline
def _pixel(patch: Pixels, at: int) -> Any:
    return convert(load(patch, at, CHANNELS), np.float32)


@kernel
def _warp(
    patches: Pixels, affines: Floats, bounds: Floats, covers: Integers, colours: Floats, out: Pixels
) -> None:
    """Sample each patch along its affine map, within its bounds, and recolour it.

    A cover is (left, top, right, bottom, other patch) in `out`'s pixels. There the other patch shows.
    """
    pitch, (rows, columns) = patches.shape[2] * CHANNELS, out.shape[1:3]
    for index in range(len(out)):
        own, other, affine = patches[index], patches[covers[index, 4]], affines[index]
        least_x, least_y, most_x, most_y = bounds[index]
        left, top, right, bottom, _ = covers[index]
        mix = colours[index]
        red, green, blue, offset = load(mix, 0, 4), load(mix, 4, 4), load(mix, 8, 4), load(mix, 12, 4)
        for row in range(rows):
            for column in range(columns):
                x = min(max(affine[0, 0] * column + affine[0, 1] * row + affine[0, 2], least_x), most_x)
                y = min(max(affine[1, 0] * column + affine[1, 1] * row + affine[1, 2], least_y), most_y)
                at, across, down = int(y) * pitch + int(x) * CHANNELS, x - int(x), y - int(y)
                if left <= column < right and top <= row < bottom:
                    pixel = _pixel(other, at)
                else:
                    upper, lower = _pixel(own, at), _pixel(own, at + pitch)
                    upper += (_pixel(own, at + CHANNELS) - upper) * across
                    lower += (_pixel(own, at + pitch + CHANNELS) - lower) * across
                    pixel = upper + (lower - upper) * down
                pixel = red * lane(pixel, 0) + green * lane(pixel, 1) + blue * lane(pixel, 2) + offset
                store(out, ((index * rows + row) * columns + column) * CHANNELS, to_bytes(pixel))


@kernel
def _grain(windows: Pixels, noise: Floats, starts: Integers, strengths: Floats, curves: Floats) -> None:
    """Bend each window's tones, as gamma does, and add a stretch of `noise` to it."""
    size = windows[0].size
    for index in range(len(windows)):
        for at in range(0, size - LANES + 1, LANES):
            tones = convert(load(windows, index * size + at, LANES), np.float32)
            tones += tones * (255 - tones) * (curves[index] / 255)
            store(
                windows,
                index * size + at,
                to_bytes(tones + load(noise, starts[index] + at, LANES) * strengths[index]),
            )


def _colours(count: int, settings: Augmentation, rng: np.random.Generator) -> Floats:
    """Affine maps of colour: rows for red, green, blue and one."""
    grey = np.outer(LUMA, np.ones(3))
    orders = np.where(rng.random((count, 1)) < 0.3, rng.random((count, 3)).argsort(axis=1), np.arange(3))
    saturation = np.exp(rng.normal(0.05, 0.35, count)) * (rng.random(count) > 0.15) * settings.colour
    matrices = grey + saturation[:, None, None] * ((np.eye(3) - grey) @ np.eye(3)[orders])
    contrast = np.exp(rng.normal(0.05, 0.25, (count, 1)))
    exposure = np.exp(
        rng.normal(0.03, 0.15, (count, 1))
        - rng.uniform(0.3, 1.3, (count, 1)) * (rng.random((count, 1)) < 0.1)
    )
    exposure = exposure * np.exp(
        rng.normal(0, 0.05 * settings.colour, (count, 3)) * (saturation > 0)[:, None]
    )
    contrast, exposure = contrast**settings.lighting, exposure**settings.lighting
    maps = np.zeros((count, 4, 4), np.float32)
    maps[:, :3, :3], maps[:, 3, :3] = (
        matrices * (contrast * exposure)[:, None],
        100 * (1 - contrast) * exposure,
    )
    inverted = rng.random(count) < settings.inverted
    maps[inverted] *= -1
    maps[inverted, 3] += 255
    return maps


def _covers(count: int, fine: Window, settings: Augmentation, rng: np.random.Generator) -> Integers:
    """Posts, things that hide the legs, and things that hide some other part, in pixels of `fine`."""
    kind = rng.integers(3, size=count)[:, None]
    centre = rng.uniform([-0.3, -0.35], [0.3, 0.45], (count, 2))
    half = rng.uniform(0.06, 0.17, (count, 2))
    post = np.c_[
        centre[:, 0] - half[:, 0] / 3, -np.ones(count), centre[:, 0] + half[:, 0] / 3, np.ones(count)
    ]
    wall = np.c_[
        rng.uniform(-1, 0, count), rng.uniform(0.15, 0.45, count), rng.uniform(0, 1, count), np.ones(count)
    ]
    covers = np.select([kind == 0, kind == 1], [post, wall], np.c_[centre - half, centre + half])
    covers = (covers * fine.person + np.tile([fine.columns, fine.rows], 2) / 2) * (
        rng.random((count, 1)) < settings.hidden
    )
    return np.c_[covers.round().astype(int), rng.integers(count, size=count)]


def _bounds(patches: Pixels, person: float, settings: Augmentation, rng: np.random.Generator) -> Floats:
    """Where sampling stops and edge pixels repeat, as they do for a person at the image's edge."""
    count, rows, columns, _ = patches.shape
    bounds = np.tile([0, 0, columns - 1.001, rows - 1.001], (count, 1))
    cut = np.flatnonzero(rng.random(count) < settings.cut_off)
    side = rng.integers(4, size=len(cut))
    reach = (
        rng.uniform(np.array([0.03, 0.42, 0.03, 0.28])[side], np.array([0.3, 0.6, 0.3, 0.6])[side]) * person
    )
    bounds[cut, side] = (np.array([columns, rows] * 2)[side] - 1) / 2 + np.where(side < 2, -reach, reach)
    return bounds


def _warped(
    patches: Pixels,
    person: float,
    fine: Window,
    settings: Augmentation,
    astray: Flags,
    rng: np.random.Generator,
) -> tuple[Pixels, Floats]:
    count = len(patches)
    shift = rng.uniform(-1, 1, (count, 2)) * settings.shift
    zoom, stretch = rng.uniform(-1, 1, (2, count)) * [[settings.zoom], [settings.stretch]]
    further = rng.normal(0, ASTRAY, (count, 3)).clip(-2 * ASTRAY, 2 * ASTRAY) * astray[:, None]
    # A box of the wrong size most often has the head or the feet in place.
    aligned = rng.choice([-1, 0, 0, 1], count)
    further[:, 1] = np.where(aligned, aligned * np.expm1(further[:, 2]) / 2, further[:, 1])
    shift, zoom = shift + further[:, :2], zoom + further[:, 2]
    angle, mirror = rng.normal(0, settings.rotation, count), rng.choice([-1, 1], count)

    step = person / fine.person * np.exp(-zoom)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).transpose(2, 0, 1)
    linear = turn * np.c_[step * mirror * np.exp(-stretch), step][:, :, None]
    centre = (np.array([fine.columns, fine.rows]) - 1) / 2 + shift * fine.person
    origin = (np.array(patches.shape[2:0:-1]) - 1) / 2 - (linear @ centre[..., None])[..., 0]

    out = np.empty((count, *fine.shape, CHANNELS), np.uint8)
    affines, covers = np.dstack([linear, origin]), _covers(count, fine, settings, rng)
    _warp(
        patches, affines, _bounds(patches, person, settings, rng), covers, _colours(count, settings, rng), out
    )
    return out, np.c_[shift, stretch, zoom]


def _rescaled(windows: Pixels, shape: tuple[int, int]) -> Pixels:
    return windows if windows.shape[1:3] == shape else resized(windows, shape)


def _compressed(windows: Pixels, rng: np.random.Generator) -> Pixels:
    """Through JPEG, stacked as one tall picture so that its blocks fall anywhere."""
    count, rows, columns, _ = windows.shape
    file = io.BytesIO()
    Image.frombuffer("RGBX", (columns, count * rows), windows).save(
        file, "JPEG", quality=int(rng.integers(35, 95))
    )
    return np.frombuffer(bytearray(Image.open(file).tobytes("raw", "RGBX")), np.uint8).reshape(windows.shape)


def _degraded(
    windows: Pixels, window: Window, height: float, noise: Floats, rng: np.random.Generator
) -> Pixels:
    """As a camera would record them with people this tall, and then at the model's size."""
    count = len(windows)
    windows = _rescaled(
        windows, (round(window.rows * height / window.person), round(window.columns * height / window.person))
    )
    strengths = rng.exponential(3, count) * (rng.random(count) < 0.5)
    starts = rng.integers((len(noise) - windows[0].size) // CHANNELS, size=count) * CHANNELS
    _grain(windows, noise, starts, strengths, rng.uniform(-0.5, 0.7, count))
    if rng.random() < 0.3:
        windows = _compressed(windows, rng)
    return _rescaled(windows, window.shape)


def augmented(
    patches: Pixels,
    person: float,
    heights: Floats,
    window: Window,
    settings: Augmentation,
    rng: np.random.Generator,
    astray: Flags | None = None,
) -> tuple[Pixels, Floats]:
    """A window from each patch, and the offsets of its person.

    People are `person` tall in the patches, and were `heights` tall in their sources. The third offset
    is only the change in log width : height.
    """
    factor = max(round(DETAIL * person / window.person), 1)
    fine = Window(window.rows * factor, window.columns * factor, window.person * factor)
    drawn, offsets = _warped(
        patches, person, fine, settings, np.zeros(len(patches), bool) if astray is None else astray, rng
    )

    wanted = np.exp(
        rng.uniform(np.log(min(settings.shortest, fine.person)), np.log(fine.person), len(patches))
    )
    # Those that are as blurred already stay as they are.
    wanted[(rng.random(len(patches)) > settings.shrunk) | (wanted > heights / 1.2)] = fine.person
    noise = rng.standard_normal((4 * drawn[0].size, 1), np.float32)
    noise = (noise + rng.standard_normal((len(noise), CHANNELS), np.float32) * 0.6 * settings.colour).ravel()
    out = np.empty((len(patches), *window.shape, CHANNELS), np.uint8)
    for group in np.array_split(np.argsort(wanted, kind="stable"), -(-len(patches) // GROUP)):
        out[group] = _degraded(drawn[group], window, wanted[group[len(group) // 2]], noise, rng)
    return out, offsets
