"""A model's results on whole pictures that it has not learned from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Floats, Pixels
from passerby.detection import search
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid
from passerby.detections import Detections
from passerby.evaluation.curves import average_precision
from passerby.evaluation.matching import FALSE_ALARM, HIT, match_image
from passerby.labels.labelled import LabelledImage
from passerby.resample import resized
from passerby.training.data.sources import Source, at_most
from passerby.training.recipe import Recipe
from passerby.workers import in_order

SLACK = np.array([-2, -2, 2, 2])  # pixels around every box, since a pixel's error spoils a tiny one's overlap
LEAST_LABELLED = 32  # pixels. Labels that are not thorough leave out many who are smaller


class Outcomes(NamedTuple):
    """Merged candidates whose truth is known."""

    found: search.Candidates
    odds: Floats
    is_person: Flags
    people: int  # how many there were to find

    @property
    def average_precision(self) -> float:
        hits = self.is_person[np.argsort(-self.odds, kind="stable")].cumsum()
        return average_precision(hits, np.arange(1, len(hits) + 1), self.people)


def _pictures(sources: Sequence[Source], most: int) -> Iterator[tuple[Source, LabelledImage, Pixels]]:
    share = most / sum(len(source.images) for source in sources)
    for source in sources:
        count = len(source.images)
        some = source.subset(at_most(count, math.ceil(share * count), np.random.default_rng(0))).labels
        for image, pixels in zip(some.images, some.pixels(), strict=True):
            yield source, image, pixels


def outcomes(model: Model, sources: Sequence[Source], recipe: Recipe, most: int, threads: int) -> Outcomes:
    """Search about `most` of the pictures, at each of the recipe's zooms."""

    def searched(
        source: Source, image: LabelledImage, pixels: Pixels, zoom: float
    ) -> tuple[Boxes, Floats, Floats, Flags, int]:
        rows, columns = (
            max(round(side * zoom), 1) for side in (len(pixels), pixels.shape[1] * source.usual_widening)
        )
        scale = [columns / pixels.shape[1], rows / len(pixels)] * 2
        low = max(
            recipe.heights[0], model.settings.min_height or 0, 0 if source.thorough else LEAST_LABELLED * zoom
        )
        found = search.examined(model, Pyramid(resized(pixels, (rows, columns))), low, recipe.heights[1])
        found, odds = search.merged(model, found, search.log_odds(model, found))
        people = image.people * scale
        asked = boxes.sizes(people) >= low
        ignored = np.vstack([image.ignored * scale, people[~asked]])
        outcome = match_image(
            replace(image, people=people[asked] + SLACK, ignored=ignored + SLACK),
            Detections(boxes.clipped(found.boxes, columns, rows) + SLACK, odds),
            true_widths=True,
        )
        known = (outcome == HIT) | ((outcome == FALSE_ALARM) & (not source.is_cut_out(image)))
        return found.boxes[known], found.evidence[known], odds[known], outcome[known] == HIT, int(asked.sum())

    views = ((*picture, zoom) for picture in _pictures(sources, most) for zoom in recipe.zooms)
    *columns, counts = zip(*in_order(lambda view: searched(*view), views, threads), strict=True)
    people, evidence, odds, is_person = map(np.concatenate, columns)
    return Outcomes(search.Candidates(people, evidence), odds, is_person, sum(counts))
