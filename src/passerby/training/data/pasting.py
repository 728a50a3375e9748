"""People and clutter pasted into tiles, for the places, angles and groups that photographs lack."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Pixels
from passerby.resample import CHANNELS, to_bytes
from passerby.simd.jit import kernel
from passerby.simd.lanes import convert, lane, load, store
from passerby.training.data.augmentation import Augmentation, log_uniform, random_angle
from passerby.training.data.views import View

LARGEST_DRAWN = 72  # pixels; any larger, and a drawing no longer passes for a photograph
MOSTLY_HIDDEN = 0.8  # of a box, behind another


@dataclass(frozen=True)
class Sprites:
    """Frozen RGBA pictures with a clear border, their colours multiplied by their opacity."""

    cut_outs: Sequence[Pixels]
    drawn: Sequence[Pixels]
    clutter: Sequence[Pixels]


@kernel
def _paste(
    tile: Pixels, sprite: Pixels, top: int, left: int, gains: Floats, hazes: Floats, last: int
) -> Floats:
    """Lay the first `last` rows of a sprite over the tile, and return the box of what is opaque in them."""
    gain, haze = load(gains, 0, CHANNELS), load(hazes, 0, CHANNELS)
    box = np.array([np.inf, np.inf, -np.inf, -np.inf])
    for row in range(last):
        for column in range(sprite.shape[1]):
            pixel = convert(load(sprite, (row * sprite.shape[1] + column) * CHANNELS, CHANNELS), np.float32)
            y, x, opacity = top + row, left + column, lane(pixel, 3) / 255
            if opacity > 0.25:
                box[0], box[1], box[2], box[3] = min(box[0], x), min(box[1], y), max(box[2], x + 1), y + 1
            if opacity > 0 and 0 <= y < tile.shape[0] and 0 <= x < tile.shape[1]:
                at = (y * tile.shape[1] + x) * CHANNELS
                behind = convert(load(tile, at, CHANNELS), np.float32)
                store(tile, at, to_bytes(behind * (1 - opacity * gains[3]) + pixel * gain + haze * opacity))
    return box


@dataclass(frozen=True)
class _Stage:
    """One tile's camera and light, which all that is pasted there shares."""

    tile: Pixels
    angle: float
    squash: float
    shadow: tuple[float, float, float]  # its direction, length and depth
    gains: Floats
    hazes: Floats

    @classmethod
    def of(cls, tile: Pixels, size: float, settings: Augmentation, rng: np.random.Generator) -> "_Stage":
        ambient = tile[::8, ::8, :3].mean(axis=(0, 1))
        level, haze = ambient.mean(), rng.uniform(0, 0.25)
        gain = ((ambient + 60) / (level + 60) * (level + 30) / 150) ** 0.5 * log_uniform(0.45, 1.15, rng)
        return cls(
            tile,
            random_angle(size, settings, rng) or random_angle(size, settings, rng),
            rng.uniform(0.55, 0.9) if rng.random() < 2 * settings.from_above else 1.0,
            (rng.uniform(-math.pi, math.pi), log_uniform(0.2, 1.2, rng), rng.uniform(-0.5, 0.6)),
            np.array([*gain * (1 - haze), 1], np.float32),
            np.array([*ambient * haze, 0], np.float32),
        )

    def _laid(
        self, sprite: Pixels, view: View, at: Floats, light: tuple[Floats, Floats], shown: float
    ) -> Floats:
        height, width = sprite.shape[0] * view.zoom[1], sprite.shape[1] * view.zoom[0]
        cos, sin = abs(math.cos(view.angle)), abs(math.sin(view.angle))
        rows, columns = int(height * cos + width * sin) + 3, int(width * cos + height * sin) + 3
        top, left = round(at[1] - rows / 2), round(at[0] - columns / 2)
        return _paste(self.tile, view.of(sprite, rows, columns), top, left, *light, round(shown * rows))

    def put(
        self,
        sprite: Pixels,
        size: float,
        at: Floats,
        rng: np.random.Generator,
        *,
        flat: bool,
        shown: float = 1,
    ) -> Floats:
        """Paste a sprite and its shadow. A `flat` one was photographed from the side, so it is squashed."""
        middle, zoom = (sprite.shape[1] / 2, sprite.shape[0] / 2), size / max(sprite.shape[:2])
        across = zoom * rng.uniform(0.9, 1.25) / (self.squash if flat else 1)
        angle = self.angle and self.angle + rng.normal(0, 0.15)
        direction, length, depth = self.shadow
        if depth > 0.1 and shown == 1:
            feet = at + 0.45 * size * np.array([-math.sin(angle), math.cos(angle)])
            centre = feet + length * size / 2 * np.array([math.sin(direction), -math.cos(direction)])
            dark = np.array([0, 0, 0, depth], np.float32), np.zeros(CHANNELS, np.float32)
            self._laid(sprite, View(middle, (0.8 * across, zoom * length), False, direction), centre, dark, 1)
        view = View(middle, (across, zoom), rng.random() < 0.5, angle)
        return self._laid(sprite, view, at, (self.gains, self.hazes), shown)


def _any(sprites: Sequence[Pixels], rng: np.random.Generator) -> Pixels:
    return sprites[int(rng.integers(len(sprites)))]


def hide(
    tile: Pixels, person: Floats, sprites: Sprites, settings: Augmentation, rng: np.random.Generator
) -> None:
    """Put some clutter in front of a person."""
    size = max(person[2] - person[0], person[3] - person[1])
    at = person[:2] + (person[2:] - person[:2]) * rng.uniform((0, 0.4), 1)
    _Stage.of(tile, size, settings, rng).put(
        _any(sprites.clutter, rng), size * rng.uniform(0.5, 1), at, rng, flat=False
    )


def populate(
    tile: Pixels, present: Boxes, sprites: Sprites, settings: Augmentation, rng: np.random.Generator
) -> tuple[Boxes, Boxes]:
    """Paste clutter and people, some in groups. Returns everyone who can be seen, and those who cannot."""
    shape = np.array(tile.shape[1::-1])
    least = settings.sizes[0]
    size = log_uniform(least, max(min(0.8 * shape.max(), 130), least), rng)
    stage = _Stage.of(tile, size, settings, rng)
    count = int(rng.integers(1, min(max(shape.prod() / size**2, 2), 7) + 1))
    for _ in range(rng.integers(count + 1)):
        stage.put(
            _any(sprites.clutter, rng),
            size * log_uniform(0.6, 1.3, rng),
            rng.random(2) * shape,
            rng,
            flat=False,
        )

    places = rng.uniform(0.05, 0.95, (count, 2)) * shape
    for index in np.flatnonzero(rng.random(count - 1) < 0.45):
        places[index + 1] = places[index] + size * rng.normal(0, (0.33, 0.14))
    people, wading = [present], not stage.angle and rng.random() < settings.half_length
    for at in places[places[:, 1].argsort()]:
        drawn = not sprites.cut_outs or (size < LARGEST_DRAWN and rng.random() < 0.55)
        sprite, shown = (
            _any(sprites.drawn if drawn else sprites.cut_outs, rng),
            rng.uniform(0.35, 0.7) if wading else 1,
        )
        box = stage.put(
            sprite, size * log_uniform(0.85, 1.15, rng) / shown**0.5, at, rng, flat=not drawn, shown=shown
        )
        people.append(box[None][: int(np.isfinite(box).all())])
    everyone = np.concatenate(people)
    in_front = np.triu(boxes.intersections(everyone, everyone), 1)[:, len(present) :]
    hidden = in_front.max(axis=1, initial=0) > MOSTLY_HIDDEN * boxes.areas(everyone)
    return everyone[~hidden], everyone[hidden]
