"""Average precision by COCO's rules, which differ from the miss rate's: boxes keep their own widths."""

from dataclasses import dataclass

import numpy as np

from passerby.arrays import Flags, Floats, Integers
from passerby.evaluation.matching import FALSE_ALARM, HIT, IGNORED, shared_area
from passerby.evaluation.tables import Found, Truth
from passerby.simd.jit import kernel

COCO_OVERLAPS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MAX_DETECTIONS = 100  # in one image


@dataclass(frozen=True, eq=False)
class PrecisionCurves:
    at_iou: Floats
    """The best precision at each of RECALLS or beyond, at the chosen overlap."""
    at_coco_overlaps: Floats
    """The same for each of COCO_OVERLAPS."""
    outcome: Integers
    """Of each detection at the chosen overlap, best first."""
    image: Integers
    """Where each of those is."""
    people: Integers
    """In each image."""

    def average_on(self, images: Flags) -> float:
        """The average precision at the chosen overlap, on some of the images."""
        return float(
            _interpolated(self.outcome[images[self.image]], max(self.people[images].sum(), 1)).mean()
        )


def precision_curves(
    truth: Truth, found: Found, image_rank: Integers, iou: float, min_height: float, max_height: float
) -> PrecisionCurves:
    """The height range acts as COCO's area range does. Equal confidences go in order of `image_rank`."""
    overlaps = np.minimum(np.r_[iou, COCO_OVERLAPS], 1 - 1e-10)
    wanted = truth.wanted(min_height, max_height)
    heights = found.xywh[:, 3]
    unmatched = np.where((min_height <= heights) & (heights <= max_height), FALSE_ALARM, IGNORED)
    outcome = np.tile(unmatched.astype(np.int8), (len(overlaps), 1))
    taken = np.zeros((len(wanted), len(overlaps)), bool)
    scratch = np.empty(len(wanted), np.int64), np.empty(len(wanted))
    labels = truth.xywh, wanted, truth.is_region, truth.starts
    _match(*labels, found.xywh, found.starts, overlaps, overlaps.min(), outcome, taken, *scratch)

    ranked = found.ranking[found.ranking - found.starts[found.image[found.ranking]] < MAX_DETECTIONS]
    tie = np.r_[0, np.diff(found.confidence[ranked]) != 0].cumsum()[: len(ranked)]
    ranked = ranked[np.argsort(tie * truth.images + image_rank[found.image[ranked]], kind="stable")]
    curves = np.array([_interpolated(row[ranked], int(wanted.sum())) for row in outcome])
    people = np.diff(np.r_[0, wanted.cumsum()][truth.starts])
    return PrecisionCurves(curves[0], curves[1:], outcome[0, ranked], found.image[ranked], people)


def _interpolated(outcome: Integers, people: int) -> Floats:
    # Precision peaks at hits, so the other detections need only be counted.
    kept = np.flatnonzero(outcome[outcome != IGNORED] == HIT) + 1
    hits = np.arange(1, len(kept) + 1)
    envelope = np.maximum.accumulate((hits / kept)[::-1])[::-1]
    return np.r_[envelope, 0][np.searchsorted(hits / people, RECALLS)]


@kernel
def _match(
    labelled: Floats,
    wanted: Flags,
    is_region: Flags,
    label_starts: Integers,
    found: Floats,
    found_starts: Integers,
    overlaps: Floats,
    least_overlap: float,
    outcome: Integers,
    taken: Flags,
    near: Integers,
    near_overlap: Floats,
) -> None:
    for image in range(len(found_starts) - 1):
        first = found_starts[image]
        for row in range(first, min(found_starts[image + 1], first + MAX_DETECTIONS)):
            left, top, width, height = found[row, 0], found[row, 1], found[row, 2], found[row, 3]
            count = 0
            for label in range(label_starts[image], label_starts[image + 1]):
                box = labelled[label, 0], labelled[label, 1], labelled[label, 2], labelled[label, 3]
                shared = shared_area(left, top, width, height, box)
                if shared > 0:
                    union = width * height + labelled[label, 2] * labelled[label, 3] - shared
                    near[count] = label
                    near_overlap[count] = shared / (width * height if is_region[label] else union)
                    count += near_overlap[count] >= least_overlap

            for level in range(len(overlaps) if count else 0):
                # Any wanted person beats any ignored box. A region can absorb many detections.
                best, best_overlap, best_wanted = -1, 0.0, False
                for candidate in range(count):
                    label, overlap = near[candidate], near_overlap[candidate]
                    if overlap < overlaps[level] or (taken[label, level] and not is_region[label]):
                        continue
                    if wanted[label] > best_wanted or (
                        wanted[label] == best_wanted and overlap >= best_overlap
                    ):
                        best, best_overlap, best_wanted = label, overlap, wanted[label]
                if best >= 0:
                    taken[best, level] = True
                    outcome[level, row] = HIT if best_wanted else IGNORED
