"""Many overlapping boxes to one for each person."""

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Integers
from passerby.simd.jit import inline, kernel
from passerby.simd.spans import shared_length

CROWDED = 0.4


@inline
def _covers(people: Boxes, kept: int, other: int, overlap: float, containment: float) -> bool:
    across = shared_length(people[kept, 0], people[kept, 2], people[other, 0], people[other, 2])
    down = shared_length(people[kept, 1], people[kept, 3], people[other, 1], people[other, 3])
    first = (people[kept, 2] - people[kept, 0]) * (people[kept, 3] - people[kept, 1])
    second = (people[other, 2] - people[other, 0]) * (people[other, 3] - people[other, 1])
    shared = across * down
    return shared > overlap * (first + second - shared) or shared > containment * min(first, second)


@kernel
def _leaders(
    people: Boxes, cells: Integers, rows: int, columns: int, overlap: float, containment: float
) -> Integers:
    leaders = np.empty(len(people), np.int64)
    newest = np.zeros(rows * columns, np.int64)
    entries = [0, 0]  # linked lists, as pairs of (box, the cell's previous entry)
    for box in range(len(people)):
        leader = box
        left, top, right, bottom = cells[box, :4]
        if overlap >= 0.5 and containment >= 1:  # what covers over half of a box covers its centre
            left, top, right, bottom = cells[box, 4], cells[box, 5], cells[box, 4], cells[box, 5]
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                entry = newest[row * columns + column]
                while entry:
                    if entries[entry] < leader and _covers(people, entries[entry], box, overlap, containment):
                        leader = entries[entry]
                    entry = entries[entry + 1]
        leaders[box] = leader
        if leader == box:
            for row in range(cells[box, 1], cells[box, 3] + 1):
                for column in range(cells[box, 0], cells[box, 2] + 1):
                    entries.append(box)
                    entries.append(newest[row * columns + column])
                    newest[row * columns + column] = len(entries) - 2
    return leaders


def leaders(people: Boxes, overlap: float, containment: float = 1.0) -> Integers:
    """Greedy suppression of boxes given best first: the index of the best kept box that covers each one.

    A box covers another when their intersection exceeds `overlap` of their union, or `containment` of the
    smaller one. A kept box is its own leader.
    """
    if not len(people):
        return np.empty(0, int)
    people = np.ascontiguousarray(people, float)
    # Kept boxes are filed under the cells that they touch, so the time grows linearly.
    cell = max(boxes.sizes(people).sum() / len(people), 16)
    cells = ((np.hstack([people, boxes.centres(people)]) - people.min()) / cell).astype(np.int64)
    return _leaders(people, cells, cells[:, 3].max() + 1, cells[:, 2].max() + 1, overlap, containment)


def averaged(people: Boxes, log_weights: Floats, groups: Integers) -> Boxes:
    """Each box replaced by the weighted mean of its group, whose leader weighs the most."""
    weights = np.exp(log_weights - log_weights[groups])
    sums = np.array([np.bincount(groups, weights * side) for side in people.T]).T
    return sums[groups] / np.bincount(groups, weights)[groups, None]


def crowding(people: Boxes) -> Floats:
    """Given boxes best first: 0 to 1, as each overlaps a better one by `CROWDED` to all of the smaller."""
    better = people[leaders(people, 1.0, CROWDED)]
    covered = boxes.paired_intersections(people, better) / np.minimum(
        boxes.areas(people), boxes.areas(better)
    )
    return np.where((better == people).all(axis=1), 0, (covered - CROWDED) / (1 - CROWDED))
