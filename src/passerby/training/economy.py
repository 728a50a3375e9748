"""What a model that knows its camera can leave undone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.stats import siegelslopes

from passerby import boxes
from passerby.arrays import Boxes
from passerby.detection.model import Model
from passerby.detection.perspective import Perspective

TOLERANCE = 1.5  # a child is about this much shorter than the adults around them
MOST_FITTED = 1000
AFFORDABLE = 0.004  # of average precision, for all the savings together


def fitted_perspective(people: Boxes, rows: int, columns: int) -> Perspective | None:
    """Over flat ground, height is linear in the row. None where the people do not show such a line."""
    people = people[(people[:, 1] > 1) & (people[:, 3] < rows - 1)]
    people = people[:: len(people) // MOST_FITTED + 1]
    middles, heights = boxes.centres(people)[:, 1] / rows, boxes.sizes(people) / rows
    if len(people) < 20 or np.ptp(np.quantile(middles, [0.05, 0.95])) < np.median(heights) / 2:
        return None
    slope, intercept = siegelslopes(heights, middles)
    perspective = Perspective(float(slope), float(intercept), TOLERANCE, columns / rows)
    explained = replace(perspective, tolerance=1.25).fits(people, rows).mean()
    return perspective if explained >= 0.9 else None


def leanest(model: Model, precision: Callable[[Model], float]) -> Model:
    """The model without those of its parts that add no `precision` here."""
    enough = precision(model) - AFFORDABLE
    for saving in (
        lambda own: replace(own, cascade=None),
        lambda own: replace(own, cascade=None, rescorer=None),
    ):
        if precision(leaner := saving(model)) >= enough:
            model = leaner
    return model
