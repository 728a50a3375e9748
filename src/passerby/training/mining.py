"""The places in the training pictures where a model sees people who are not there."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Pixels
from passerby.detection import fusion, search
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid
from passerby.labels.labelled import LabelledImage
from passerby.resample import resized
from passerby.training.data.sources import Source, at_most
from passerby.training.progress import Progress
from passerby.workers import in_order

LEAST_VOTE, MOST_A_PICTURE, MOST_SHARED = -0.45, 4, 0.3
# Where labels are not thorough, most false alarms that are small or in a crowd are people who were left out.
LEAST_SIZE, LEAST_SIZE_ALONE, MOST_PEOPLE = 44, 20, 6
MOST_PIXELS = 100_000_000  # searched in a user's own pictures


def _searched(source: Source) -> list[int]:
    whole = [index for index, image in enumerate(source.images) if not source.is_cut_out(image)]
    if source.thorough:
        most = int(MOST_PIXELS / np.prod(source.sizes, axis=1).mean()) + 1
        return [whole[index] for index in at_most(len(whole), most, np.random.default_rng(0))]
    counts = [len(image.people) + len(image.ignored) for image in source.images]
    return [index for index in whole if source.background and counts[index] <= MOST_PEOPLE]


def _in_picture(model: Model, source: Source, image: LabelledImage, pixels: Pixels, low: float) -> Boxes:
    known, (rows, columns) = np.vstack([image.people, image.ignored]), pixels.shape[:2]
    wide = round(columns * source.usual_widening)
    least = low if source.thorough else LEAST_SIZE if len(known) else LEAST_SIZE_ALONE
    found = search.proposed(model, Pyramid(resized(pixels, (rows, wide))), least, np.inf)
    found = found[(found.evidence[:, fusion.PROPOSAL] > LEAST_VOTE) & (boxes.sizes(found.boxes) >= least)]
    seen = boxes.clipped(found.distinct(fusion.PROPOSAL, MOST_SHARED).boxes, wide, rows)
    seen = seen * ([columns / wide, 1] * 2)
    smaller = np.minimum(boxes.areas(seen)[:, None], boxes.areas(known))
    return seen[(boxes.intersections(seen, known) < MOST_SHARED * smaller).all(axis=1)][:MOST_A_PICTURE]


def false_alarms(
    model: Model, sources: Sequence[Source], low: float, threads: int, progress: Progress
) -> Floats:
    """Rows of a source's index, an image's, and a box."""
    places = [(number, index) for number, source in enumerate(sources) for index in _searched(source)]
    advance, rows = progress.stage("Looking for false alarms", len(places)), [np.empty((0, 6))]

    def pictures() -> Iterator[tuple[Source, LabelledImage, Pixels]]:
        for number, source in enumerate(sources):
            images = [source.images[index] for own, index in places if own == number]
            yield from zip(repeat(source), images, source.labels.pixels(images))

    found = in_order(lambda picture: _in_picture(model, *picture, low), pictures(), threads)
    for place, own in zip(places, found, strict=True):
        rows.append(np.insert(own, [0, 0], place, axis=1))
        advance(len(rows) - 1)
    return np.concatenate(rows)


def with_decoys(sources: Sequence[Source], alarms: Floats) -> list[Source]:
    """The sources, with `false_alarms` marked in them."""

    def marked(source: Source, own: Floats) -> Source:
        indices = np.unique(own[:, 1]).astype(int).tolist()
        return replace(
            source, decoys={source.images[index]: own[own[:, 1] == index, 2:] for index in indices}
        )

    return [marked(source, alarms[alarms[:, 0] == number]) for number, source in enumerate(sources)]
