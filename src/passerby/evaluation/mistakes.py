"""A detector's worst misses and false alarms, with the part of the picture around each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
from PIL import Image

from passerby import boxes
from passerby.arrays import Boxes, Floats
from passerby.errors import PasserbyError
from passerby.evaluation.matching import FALSE_ALARM
from passerby.evaluation.scoring import Evaluation
from passerby.labels.labelled import LabelledImage, Labels

THUMBNAIL = (216, 288)  # width, height
CONTEXT = 1.7  # the view is this much larger than the box
LEAST_VIEW = 48  # pixels tall: a far person means nothing without some ground around them
MOST_IN_AN_IMAGE = 3
SAME_MOMENT = 30  # frames
CANDIDATES = 5000


@dataclass(frozen=True, eq=False)
class Mistake:
    image: LabelledImage
    box: Floats
    confidence: float
    """A false alarm's own, or that of the detection which found a missed person too late; else -inf."""
    detections: Boxes
    """The image's detections at the suggested threshold."""

    @property
    def height(self) -> float:
        return float(self.box[3] - self.box[1])

    @property
    def view(self) -> Floats:
        """The part of the image to show."""
        aspect = THUMBNAIL[0] / THUMBNAIL[1]
        height = max(LEAST_VIEW, CONTEXT * self.height, 1.1 * (self.box[2] - self.box[0]) / aspect)
        return boxes.around(boxes.centres(self.box[None]), np.array([height]), aspect)[0]

    def overlap(self, others: Boxes) -> float:
        return float(boxes.iou(self.box[None], others).max(initial=0))

    def in_view(self, xyxy: Boxes) -> Floats:
        """The left, top, width and height in the thumbnail of those boxes that show in it."""
        view = self.view
        seen = xyxy[boxes.intersections(view[None], xyxy)[0] > 0]
        return boxes.to_xywh(seen - np.tile(view[:2], 2)) * THUMBNAIL[1] / (view[3] - view[1])


def worst_misses(evaluation: Evaluation, count: int) -> list[Mistake]:
    """People missed at the suggested threshold: those never found first, and the tallest of them first."""
    truth, confidence = evaluation.truth, evaluation.label_confidence
    missed = np.flatnonzero(evaluation.matches.wanted & (confidence < evaluation.suggested.threshold))
    rows = missed[np.lexsort((-truth.xywh[missed, 3], confidence[missed]))][:CANDIDATES]
    images = np.searchsorted(truth.starts, rows, "right") - 1
    return _worst(evaluation, zip(images, truth.xywh[rows], confidence[rows], strict=True), count)


def worst_false_alarms(evaluation: Evaluation, count: int) -> list[Mistake]:
    """The most confident false alarms."""
    found = evaluation.found
    rows = found.ranking[evaluation.matches.outcome[found.ranking] == FALSE_ALARM][:CANDIDATES]
    ranked = zip(found.image[rows], found.xywh[rows], found.confidence[rows], strict=True)
    return _worst(evaluation, ranked, count)


def _worst(evaluation: Evaluation, ranked: Iterable[tuple[int, Floats, float]], count: int) -> list[Mistake]:
    images, found, threshold = evaluation.labels.images, evaluation.found, evaluation.suggested.threshold
    mistakes = (
        Mistake(
            images[index], boxes.from_xywh(xywh[None])[0], float(confidence), found.kept(index, threshold)
        )
        for index, xywh, confidence in ranked
    )
    return list(islice(varied(mistakes), count))


def varied(mistakes: Iterable[Mistake]) -> Iterator[Mistake]:
    """Skip repeats, or one lamp post in a video would fill the gallery."""
    shown: list[Mistake] = []
    for mistake in mistakes:
        crowded = sum(other.image is mistake.image for other in shown) >= MOST_IN_AN_IMAGE
        if not crowded and not any(_is_repeat(mistake, other) for other in shown):
            shown.append(mistake)
            yield mistake


def _is_repeat(mistake: Mistake, other: Mistake) -> bool:
    if mistake.image is other.image or mistake.image.sequence != other.image.sequence:
        return False
    soon = abs((mistake.image.frame or 0) - (other.image.frame or 0)) <= SAME_MOMENT
    return mistake.overlap(other.box[None]) > (0.3 if soon else 0.6)


def thumbnails(labels: Labels, mistakes: Iterable[Mistake]) -> dict[Mistake, Image.Image]:
    """Pictures for the mistakes whose images can be read. Each file is decoded once."""
    by_image = defaultdict(list)
    for mistake in mistakes:
        by_image[mistake.image].append(mistake)
    present = sorted(
        (image for image in by_image if image.path), key=lambda image: (image.path, image.frame or 0)
    )
    pictures: dict[Mistake, Image.Image] = {}
    for _, group in groupby(present, lambda image: image.path):
        images = list(group)
        with suppress(PasserbyError):
            for image, pixels in zip(images, labels.pixels(images), strict=True):
                whole = Image.fromarray(pixels)
                pictures |= {mistake: _cut_out(whole, mistake.view) for mistake in by_image[image]}
    return pictures


def _cut_out(whole: Image.Image, view: Floats) -> Image.Image:
    # A transform can look past the edge but does not filter, so a large view is reduced first.
    factor = max(1, int((view[3] - view[1]) / THUMBNAIL[1]))
    extent = tuple(view / factor)
    return whole.reduce(factor).transform(
        THUMBNAIL, Image.Transform.EXTENT, extent, Image.Resampling.BICUBIC, fillcolor=(34, 38, 46)
    )
