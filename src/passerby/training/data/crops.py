"""Training crops. Each is a mosaic of tiles from different pictures, so that little of it is empty."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Pixels
from passerby.labels.labelled import no_boxes
from passerby.resample import CHANNELS, resized
from passerby.training.data import drawn, optics, pasting
from passerby.training.data.augmentation import Augmentation, log_uniform, random_angle
from passerby.training.data.pool import ANYWHERE, DECOYS, PEOPLE, Picture, Pool
from passerby.training.data.sources import Source
from passerby.training.data.views import View

LEAST_TILE = 48  # pixels a side
LEAST_PICTURE = 64  # a picture shrunk further would leave its people without surroundings
MOST_ZOOM = 1.25
LEAST_VISIBLE, CLOSE_UP = 0.35, 90  # a person counts with this share of their box, or a square of this side
LEAST_SIZE = 7
DRAWN = 3000  # people in memory, and as many pieces of clutter


class Crop(NamedTuple):
    pixels: Pixels
    people: Boxes
    doubtful: Boxes  # people too small, hidden or cut off to ask for
    ignored: Boxes  # regions that may hold people of any size


class _Shot(NamedTuple):
    """A picture, its zoom, and the box that the tile is cut around, if any."""

    picture: Picture
    zoom: tuple[float, float]
    subject: Boxes | None
    size: float  # the subject's, in the tile; infinite for a whole picture


class Composer:
    def __init__(self, pool: Pool, cut_outs: Sequence[Pixels], settings: Augmentation) -> None:
        self.pool, self.settings, self.sprites = pool, settings, pasting.Sprites(cut_outs, (), ())

    def refill(self, rng: np.random.Generator, threads: int) -> None:
        """Change the pictures in memory, and draw new people and clutter."""
        self.pool.refill(rng, threads)
        self.sprites = replace(
            self.sprites, drawn=drawn.people(DRAWN, rng), clutter=drawn.clutter(DRAWN, rng)
        )

    def crop(self, shape: tuple[int, int], rng: np.random.Generator) -> Crop:
        enlargement = rng.uniform(1.1, 1.6) if rng.random() < self.settings.enlarged else 1
        rows, columns = (round(side / enlargement) for side in shape)
        pixels = np.empty((rows, columns, CHANNELS), np.uint8)
        labels, empty = [], [(0, 0, rows, columns)]
        whole = self._whole(rows, columns, rng) if enlargement == 1 else None
        while empty:
            top, left, height, width = empty.pop()
            shot = whole or self._shot(max(height, width), enlargement, rng)
            down, across = self._tile_shape(shot, height, width, rng)
            tile = self._tile(shot, down, across, rng)
            pixels[top : top + down, left : left + across] = tile.pixels
            labels.append([part + np.array([left, top, left, top]) for part in tile[1:]])
            rest = (top + down, left, height - down, across), (top, left + across, height, width - across)
            empty += [part for part in rest if min(part[2:])]
        pixels = optics.recorded(pixels, self.settings, rng)
        scale = np.array([shape[1] / columns, shape[0] / rows] * 2)
        return Crop(
            pixels if (rows, columns) == shape else resized(pixels, shape),
            *(np.concatenate(part) * scale for part in zip(*labels, strict=True)),
        )

    @staticmethod
    def _widening(source: Source, rng: np.random.Generator) -> float:
        return math.sqrt(log_uniform(*source.widening, rng) * math.exp(rng.normal(0, 0.1)))

    def _whole(self, rows: int, columns: int, rng: np.random.Generator) -> _Shot | None:
        """At times, a picture that fills the crop by itself."""
        if rng.random() >= self.settings.whole:
            return None
        source, _, _ = picture = self.pool.draw(rng, DECOYS if rng.random() < 0.5 else PEOPLE)
        widening = self._widening(source, rng)
        zoom = max(columns / picture.size[0] / widening, rows / picture.size[1] * widening) * rng.uniform(
            1, 1.3
        )
        suits = not picture.is_cut_out and source.least_zoom <= zoom <= MOST_ZOOM
        return _Shot(picture, (zoom * widening, zoom / widening), None, math.inf) if suits else None

    def _shot(self, room: int, enlargement: float, rng: np.random.Generator) -> _Shot:
        settings, chance = self.settings, rng.random()
        purpose = (
            ANYWHERE if chance < settings.anywhere else DECOYS if chance > 1 - settings.decoys else PEOPLE
        )
        # Only small people are ever looked for in an enlarged frame.
        least, most = settings.sizes[0] / enlargement, min(settings.sizes[1], 1.05 * room) / enlargement**1.5
        for _ in range(4):  # until someone fits
            source, image, _ = picture = self.pool.draw(rng, purpose)
            widening = self._widening(source, rng)
            least_zoom = max(
                LEAST_PICTURE / min(picture.size) / (3 if picture.is_cut_out else 1), source.least_zoom
            )
            subjects = source.decoys.get(image, no_boxes()) if purpose == DECOYS else image.people
            if not len(subjects) or (purpose == ANYWHERE and not picture.is_cut_out):
                zoom = log_uniform(min(max(least_zoom, 0.3), MOST_ZOOM), MOST_ZOOM, rng)
                return _Shot(picture, (zoom * widening, zoom / widening), None, 40)
            subject = subjects[rng.integers(len(subjects))]
            size = max((subject[2] - subject[0]) * widening, (subject[3] - subject[1]) / widening)
            low, high = min(max(least_zoom, least / size), MOST_ZOOM), min(most / size, MOST_ZOOM)
            if low < high:
                break
        zoom = low * (max(high, low) / low) ** (rng.random() ** 0.85)
        return _Shot(picture, (zoom * widening, zoom / widening), subject, size * zoom)

    @staticmethod
    def _tile_shape(shot: _Shot, height: int, width: int, rng: np.random.Generator) -> tuple[int, int]:
        """As much as the subject needs and the picture fills, leaving no sliver."""
        picture = shot.picture
        wanted = 40 + shot.size * log_uniform(0.9, 2.6, rng) if rng.random() < 0.8 else math.inf

        def side(room: int, needed: float, filled: float) -> int:
            length = round(max(min(needed, filled, room), LEAST_TILE))
            if room - length >= LEAST_TILE:
                return length
            return room if filled > 0.85 * room or room < 2 * LEAST_TILE else room - LEAST_TILE

        return (
            side(height, wanted, picture.size[1] * shot.zoom[1]),
            side(width, 0.85 * wanted, picture.size[0] * shot.zoom[0]),
        )

    def _view(self, shot: _Shot, rows: int, columns: int, rng: np.random.Generator) -> View:
        settings, picture, zoom, tilt = self.settings, shot.picture, np.array(shot.zoom), 0.0
        if shot.subject is not None and rng.random() < settings.from_above:
            zoom[1] *= rng.uniform(0.7, 1)
            tilt = rng.uniform(0.1, 0.9) / max(shot.size, rows, columns)
        angle, size, reach = (
            random_angle(shot.size, settings, rng),
            np.array(picture.size),
            (columns, rows) / zoom / 2,
        )
        if shot.subject is None:
            centre = rng.random(2) * size
        else:
            half = (shot.subject[2:] - shot.subject[:2]) / 2
            slack = np.maximum(reach - 0.85 * half, 0.15 * half) * (0.6 if angle or tilt else 1)
            centre = shot.subject[:2] + half + rng.uniform(-1, 1, 2) * slack
            if rng.random() < settings.half_length:
                centre[1] = shot.subject[1] + half[1] * rng.uniform(0.75, 1.4) - reach[1]
        inset = np.minimum(reach, size / 2)
        centre = np.minimum(np.maximum(centre, inset), size - inset)
        return View((centre[0], centre[1]), (zoom[0], zoom[1]), rng.random() < 0.5, angle, tilt)

    def _tile(self, shot: _Shot, rows: int, columns: int, rng: np.random.Generator) -> Crop:
        settings, picture = self.settings, shot.picture
        view = self._view(shot, rows, columns, rng)
        pixels, hidden = view.of(picture.pixels, rows, columns), no_boxes()
        seen = view.boxes(np.concatenate([picture.image.people, picture.image.ignored]), rows, columns)
        people, ignored = seen[: len(picture.image.people)], seen[len(picture.image.people) :]
        if picture.is_cut_out:
            ignored = np.array([[0.0, 0.0, columns, rows]])
        if shot.subject is None and shot.size < math.inf and rng.random() < settings.pasted:
            people, hidden = pasting.populate(pixels, people, self.sprites, settings, rng)
        elif shot.subject is not None and rng.random() < settings.hidden:
            pasting.hide(
                pixels, view.boxes(shot.subject[None], rows, columns)[0], self.sprites, settings, rng
            )
        optics.relight(pixels, settings, rng)

        bounds = np.array([columns, rows, columns, rows])
        inside, hidden, ignored = (
            np.minimum(np.maximum(part, 0), bounds) for part in (people, hidden, ignored)
        )
        areas = boxes.areas(inside)
        counted = areas > np.minimum(LEAST_VISIBLE * boxes.areas(people), CLOSE_UP**2)
        counted &= boxes.sizes(inside) >= LEAST_SIZE
        doubtful = np.concatenate([inside[~counted], hidden])
        return Crop(pixels, inside[counted], *(part[boxes.areas(part) > 0] for part in (doubtful, ignored)))
