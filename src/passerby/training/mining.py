"""The places in the training pictures where a model sees people who are not there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Pixels
from passerby.detection import fusion, search
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid
from passerby.resample import resized
from passerby.training.data.scenes import Scene, Source
from passerby.training.progress import Advance
from passerby.workers import in_order

# Most false alarms that are small, in a crowd or on someone's box are people whom the labels left out.
LEAST_SIZE, MOST_PEOPLE, MOST_SHARED = 44, 6, 0.3
LEAST_SIZE_ALONE = 20  # in a picture without people
LEAST_VOTE, MOST_A_PICTURE = -0.45, 4


def _trusted(source: Source) -> list[int]:
    return [
        index
        for index, scene in enumerate(source.scenes.labels)
        if source.background and not scene.cropped and len(scene.people) + len(scene.ignored) <= MOST_PEOPLE
    ]


def _false_alarms(model: Model, source: Source, scene: Scene, pixels: Pixels) -> Boxes:
    known, (rows, columns) = np.vstack([scene.people, scene.ignored]), pixels.shape[:2]
    wide = round(columns * source.usual_widening)
    least = LEAST_SIZE if len(known) else LEAST_SIZE_ALONE
    found = search.proposed(model, Pyramid(resized(pixels, (rows, wide))), least, np.inf)
    found = found[(found.evidence[:, fusion.PROPOSAL] > LEAST_VOTE) & (boxes.sizes(found.boxes) >= least)]
    seen = boxes.clipped(found.distinct(fusion.PROPOSAL, MOST_SHARED).boxes, wide, rows)
    seen = seen * ([columns / wide, 1] * 2)
    smaller = np.minimum(boxes.areas(seen)[:, None], boxes.areas(known))
    return seen[(boxes.intersections(seen, known) < MOST_SHARED * smaller).all(axis=1)][:MOST_A_PICTURE]


def false_alarms(model: Model, sources: Sequence[Source], threads: int, advance: Advance) -> Boxes:
    """Rows of a source's index, a scene's, and a box. `advance` is told how many sources are done."""
    rows = [np.empty((0, 6))]
    for number, source in enumerate(sources):
        indices = _trusted(source)
        pictures = ((source, *picture) for picture in source.scenes.chosen(indices))
        found = in_order(lambda picture: _false_alarms(model, *picture), pictures, threads)
        rows += [np.insert(own, [0, 0], [number, index], axis=1) for index, own in zip(indices, found, strict=True)]
        advance(number + 1)
    return np.concatenate(rows)


def with_decoys(sources: Sequence[Source], alarms: Boxes) -> list[Source]:
    """The sources, with `false_alarms` marked in their scenes."""

    def marked(source: Source, own: Boxes) -> Source:
        labels = [
            replace(scene, decoys=own[own[:, 1] == index, 2:]) for index, scene in enumerate(source.scenes.labels)
        ]
        return replace(source, scenes=replace(source.scenes, labels=labels))

    return [marked(source, alarms[alarms[:, 0] == number]) for number, source in enumerate(sources)]
