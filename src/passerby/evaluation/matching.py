"""Which detections are people, by the pedestrian benchmarks' rules (Dollar et al. 2012)."""

from dataclasses import dataclass

import numpy as np

from passerby.arrays import Flags, Floats, Integers
from passerby.detections import Detections
from passerby.evaluation.tables import Found, Truth
from passerby.labels.labelled import LabelledImage, Labels, exact_xywh
from passerby.simd.jit import inline, kernel
from passerby.simd.spans import shared_length

HIT, FALSE_ALARM, IGNORED = 1, 0, -1

ASPECT = 0.41  # people and detections get this width : height, since a stride or an arm changes a box's width
HEIGHT_SLACK = 1.25  # a detection this far outside the height range may still match a person inside it
REGION_COVER = 0.5  # an ignore region absorbs a detection when it holds this much of it


@dataclass(frozen=True, eq=False)
class Matches:
    outcome: Integers
    """HIT, FALSE_ALARM or IGNORED for each detection."""
    finder: Integers
    """For each labelled box, the detection that found it, or -1."""
    wanted: Flags
    """For each labelled box, whether it is a person within the height range."""


def match(
    truth: Truth, found: Found, iou: float, min_height: float, max_height: float, *, true_widths: bool = False
) -> Matches:
    """Give each detection, best first, to the free person that it overlaps most.

    People outside the height range become ignore regions. With `true_widths`, boxes are compared as they are.
    """
    wanted = truth.wanted(min_height, max_height)
    heights = found.xywh[:, 3]
    counted = (min_height / HEIGHT_SLACK <= heights) & (heights < max_height * HEIGHT_SLACK)
    outcome = np.where(counted, FALSE_ALARM, IGNORED).astype(np.int8)
    finder = np.full(len(wanted), -1)
    _match(
        truth.xywh,
        wanted,
        truth.starts,
        found.xywh,
        found.starts,
        float(iou),
        not true_widths,
        outcome,
        finder,
    )
    return Matches(outcome, finder, wanted)


def match_image(
    image: LabelledImage,
    detections: Detections,
    *,
    iou: float = 0.5,
    min_height: float = 0,
    max_height: float = np.inf,
    true_widths: bool = False,
) -> Integers:
    """HIT, FALSE_ALARM or IGNORED for each of one image's detections, in their own order."""
    found = Found.of(np.zeros(len(detections), int), exact_xywh(detections.xyxy), detections.confidence, 1)
    outcome = np.empty(len(detections), np.int8)
    truth = Truth.of(Labels([image]))
    outcome[found.origin] = match(truth, found, iou, min_height, max_height, true_widths=true_widths).outcome
    return outcome


@inline
def shared_area(left: float, top: float, width: float, height: float, label: tuple[float, ...]) -> float:
    across = shared_length(left, left + width, label[0], label[0] + label[2])
    return across * shared_length(top, top + height, label[1], label[1] + label[3])


@inline
def _left_and_width(xywh: Floats, row: int, standardise: bool) -> tuple[float, float]:
    width = ASPECT * xywh[row, 3] if standardise else xywh[row, 2]
    return xywh[row, 0] + (xywh[row, 2] - width) / 2, width


@kernel
def _match(
    labelled: Floats,
    wanted: Flags,
    label_starts: Integers,
    found: Floats,
    found_starts: Integers,
    iou: float,
    standardise: bool,
    outcome: Integers,
    finder: Integers,
) -> None:
    for image in range(len(found_starts) - 1):
        for row in range(found_starts[image], found_starts[image + 1]):
            if outcome[row] == IGNORED:
                continue
            left, width = _left_and_width(found, row, standardise)
            top, height = found[row, 1], found[row, 3]
            area = width * height
            best, best_overlap, absorbed = -1, 0.0, False
            for label in range(label_starts[image], label_starts[image + 1]):
                label_left, label_width = _left_and_width(labelled, label, standardise and wanted[label])
                shared = shared_area(
                    left,
                    top,
                    width,
                    height,
                    (label_left, labelled[label, 1], label_width, labelled[label, 3]),
                )
                absorbed |= (shared >= REGION_COVER * area) & (not wanted[label])
                if shared > 0 and wanted[label] and finder[label] < 0:
                    overlap = shared / (area + label_width * labelled[label, 3] - shared)
                    if overlap > best_overlap:
                        best, best_overlap = label, overlap
            if best_overlap >= iou:
                outcome[row], finder[best] = HIT, row
            elif absorbed:
                outcome[row] = IGNORED
