"""Arithmetic on (n, 4) arrays of left, top, right, bottom."""

from typing import Any

import numpy as np

from passerby.arrays import Boxes, Floats


def widths(boxes: Boxes) -> Floats:
    return boxes[..., 2] - boxes[..., 0]


def heights(boxes: Boxes) -> Floats:
    return boxes[..., 3] - boxes[..., 1]


def sizes(boxes: Boxes) -> Floats:
    """The longer sides. Someone who lies down is as tall as ever."""
    return np.maximum(widths(boxes), heights(boxes))


def areas(boxes: Boxes) -> Floats:
    return widths(boxes) * heights(boxes)


def centres(boxes: Boxes) -> Floats:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def around(centre: Floats, height: Floats, aspect: float | Floats) -> Boxes:
    """Boxes with the given (n, 2) centres, heights and width : height."""
    half = np.empty((len(height), 2))
    half[:, 0], half[:, 1] = height * (aspect / 2), height / 2
    return np.concatenate([centre - half, centre + half], axis=1)


def with_aspect(boxes: Boxes, aspect: float) -> Boxes:
    """The same centres and heights, at another width : height."""
    return around(centres(boxes), heights(boxes), aspect)


def from_xywh(xywh: Floats) -> Boxes:
    return np.concatenate([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]], axis=1)


def to_xywh(boxes: Boxes) -> Floats:
    return np.concatenate([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1)


def clipped(boxes: Boxes, width: float, height: float) -> Boxes:
    return boxes.clip(0, np.array([width, height, width, height], boxes.dtype))


def paired_intersections(first: Any, second: Any) -> Any:
    """The area that each box shares with its partner. Takes arrays or tensors that broadcast."""
    sides = (first[..., 2:].clip(max=second[..., 2:]) - first[..., :2].clip(min=second[..., :2])).clip(0)
    return sides[..., 0] * sides[..., 1]


def paired_iou(first: Any, second: Any) -> Any:
    """The same as a share of their union."""
    shared = paired_intersections(first, second)
    return shared / (areas(first) + areas(second) - shared).clip(1e-12)


def intersections(first: Boxes, second: Boxes) -> Floats:
    """The (n, m) areas that the boxes share."""
    return paired_intersections(first[:, None], second)


def iou(first: Boxes, second: Boxes) -> Floats:
    """The (n, m) intersections over unions."""
    return paired_iou(first[:, None], second)
