"""A model's results on whole pictures that it has not learned from."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Floats, Pixels
from passerby.detection import search
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid
from passerby.resample import resized
from passerby.training.data.scenes import Scene, Source, at_most
from passerby.training.mistakes import is_unasked
from passerby.training.recipe import Recipe
from passerby.workers import in_order

# A pixel's error spoils the overlap of a tiny box, so less is asked of it: (sizes, intersections over union).
MATCH = (16, 40), (0.3, 0.5)


class Outcomes(NamedTuple):
    """Merged candidates whose truth is known."""

    found: search.Candidates
    odds: Floats
    is_person: Flags
    people: int  # how many there were to find

    @property
    def average_precision(self) -> float:
        return average_precision(self.odds, self.is_person, self.people)


def average_precision(scores: Floats, is_person: Flags, people: int) -> float:
    ranked = is_person[np.argsort(-scores, kind="stable")]
    precision = ranked.cumsum() / np.arange(1, len(ranked) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1] @ ranked / max(people, 1))


def hits(found: Boxes, people: Boxes, overlap: Floats | float) -> Flags:
    """Each box, best first, takes the free person that it overlaps most, if by `overlap` or more."""
    spare, taken = boxes.iou(found, people) - overlap, np.zeros(len(found), bool)
    for index in np.flatnonzero((spare >= 0).any(axis=1)):
        if spare[index].max() >= 0:
            taken[index], spare[:, spare[index].argmax()] = True, -1
    return taken


def _pictures(sources: Sequence[Source], most: int) -> Iterator[tuple[Scene, Pixels, float]]:
    share = most / sum(len(source.scenes) for source in sources)
    for source in sources:
        count = len(source.scenes)
        for scene, pixels in source.scenes.chosen(
            at_most(count, math.ceil(share * count), np.random.default_rng(0))
        ):
            yield scene, pixels, source.usual_widening


def outcomes(model: Model, sources: Sequence[Source], recipe: Recipe, most: int, threads: int) -> Outcomes:
    """Search about `most` of the pictures, at each of the recipe's zooms."""
    low, high = max(recipe.heights[0], model.settings.min_height or 0), recipe.heights[1]

    def searched(
        scene: Scene, pixels: Pixels, widening: float, zoom: float
    ) -> tuple[Boxes, Floats, Floats, Flags, int]:
        rows, columns = max(round(len(pixels) * zoom), 1), max(round(pixels.shape[1] * zoom * widening), 1)
        scale = [columns / pixels.shape[1], rows / len(pixels)] * 2
        found = search.examined(model, Pyramid(resized(pixels, (rows, columns))), low, high)
        found, odds = search.merged(model, found, search.log_odds(model, found))
        people, shown = scene.people * scale, boxes.clipped(found.boxes, columns, rows)
        asked = boxes.sizes(people) >= low
        right = hits(shown, people[asked], np.interp(boxes.sizes(people[asked]), *MATCH))
        wrong = ~is_unasked(shown, np.vstack([scene.ignored * scale, people[~asked]]))
        known = right | (wrong & (not scene.cropped))
        return found.boxes[known], found.evidence[known], odds[known], right[known], int(asked.sum())

    views = ((*picture, zoom) for picture in _pictures(sources, most) for zoom in recipe.zooms)
    *columns, counts = zip(*in_order(lambda view: searched(*view), views, threads), strict=True)
    people, evidence, odds, is_person = map(np.concatenate, columns)
    return Outcomes(search.Candidates(people, evidence), odds, is_person, sum(counts))
