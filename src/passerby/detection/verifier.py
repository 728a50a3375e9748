"""The covariance cascade at work: on candidates, or scanning a frame by itself."""

import math

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats
from passerby.covariance import Cascade
from passerby.detection.pyramid import Pyramid, Window, octave_for
from passerby.detection.scales import TALLEST
from passerby.resample import crops
from passerby.workers import in_parallel, slices

ASPECT = 0.41  # the cascade knows upright people, and does not measure their width
LEVEL_STEP = 2 ** (1 / 6)  # nothing regresses its boxes, so its levels lie close
OVERHANG = 0.3  # a person's centre is at least this share of their height inside the top and bottom edges


def window_of(cascade: Cascade) -> Window:
    rows, columns = cascade.window
    return Window(rows, columns, 0.75 * rows)


def verify(cascade: Cascade, pyramid: Pyramid, people: Boxes) -> Floats:
    def score(part: slice) -> Floats:
        return cascade.score(pyramid.windows(window_of(cascade), people[part]))

    parts = slices(len(people), pyramid.threads, 16, 256) if len(people) else []
    return np.concatenate([[], *in_parallel(score, parts, pyramid.threads)])


def scan(cascade: Cascade, pyramid: Pyramid, low: float, high: float) -> tuple[Boxes, Floats]:
    """The box and score of each window that passes every stage, at a stride of one cell."""
    window, stride = window_of(cascade), cascade.cell

    def scan_level(height: float) -> tuple[Boxes, Floats]:
        step = height / window.person
        octave = octave_for(step)
        margin = np.array([window.columns / 2, window.rows / 2 - OVERHANG * window.person])
        size = np.ceil(np.array([pyramid.columns, pyramid.rows]) / step + 2 * margin).astype(int)
        bounds = np.r_[-margin, size - margin] * step / 2**octave
        level = crops(pyramid.octave(octave), bounds[None], (size[1], size[0]))[0]
        scores = cascade.scan(level, stride, graded=False)
        places = np.argwhere(np.isfinite(scores))
        centres = (places[:, ::-1] * stride + np.array([window.columns, window.rows]) / 2 - margin) * step
        return boxes.around(centres, np.full(len(places), height), ASPECT), scores[*places.T]

    count = math.ceil(math.log(min(high, TALLEST * pyramid.rows) / low, LEVEL_STEP))
    found = in_parallel(scan_level, (low * LEVEL_STEP ** (np.arange(count) + 0.5)).tolist(), pyramid.threads)
    return np.vstack([np.empty((0, 4)), *(each[0] for each in found)]), np.hstack(
        [[], *(each[1] for each in found)]
    )
