"""`evaluate`, and the figures that it returns."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from passerby.arrays import Floats
from passerby.detections import Detections
from passerby.errors import PasserbyError
from passerby.evaluation.curves import MissRateCurve, OperatingPoint
from passerby.evaluation.matching import Matches, match
from passerby.evaluation.precision import PrecisionCurves, precision_curves
from passerby.evaluation.running import Detects, detected
from passerby.evaluation.tables import Found, Truth
from passerby.labels.labelled import LabelledImage, Labels, exact_xywh
from passerby.labels.pairing import UNLISTED, Paired, results_for
from passerby.labels.parts import FOR_SCORING
from passerby.labels.recognise import read_labels

HEIGHT_EDGES = (0, 20, 30, 50, 80, 160, math.inf)


@dataclass(frozen=True)
class HeightBand:
    """The figures for people from `min_height` up to, but not including, `max_height`."""

    min_height: float
    max_height: float
    people: int
    lamr: float
    found: float
    """The share found at the suggested threshold."""

    @property
    def title(self) -> str:
        if self.max_height == math.inf:
            return f"{self.min_height:g} px and up"
        return (
            f"{self.min_height:g}-{self.max_height:g} px"
            if self.min_height
            else f"under {self.max_height:g} px"
        )


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well one detector did on one labelled set. Rates are fractions; each is computed on first use."""

    labels: Labels
    truth: Truth = field(repr=False)
    found: Found = field(repr=False)
    iou: float
    min_height: float
    max_height: float
    unlisted: int = 0
    """Detections left out because the labels do not list their image."""
    unsearched: int = 0
    """Labelled images left out because the detector, or one that it is compared with, never saw them."""

    def on(self, images: Collection[LabelledImage]) -> Evaluation:
        """The same detections, scored on only those labelled images that were searched."""
        kept = np.array([image in images for image in self.labels.images])
        if kept.all():
            return self
        labels = self.labels.subset(compress(self.labels.images, kept))
        truth = Truth.of(labels)
        if not truth.wanted(self.min_height, self.max_height).any():
            raise PasserbyError(f"{labels.source} has no people in the images that were searched")
        unsearched = self.unsearched + int((~kept).sum())
        return replace(self, labels=labels, truth=truth, found=self.found.within(kept), unsearched=unsearched)

    @cached_property
    def matches(self) -> Matches:
        return match(self.truth, self.found, self.iou, self.min_height, self.max_height)

    @cached_property
    def curve(self) -> MissRateCurve:
        return MissRateCurve.of(self.found, self.matches)

    @cached_property
    def precision(self) -> PrecisionCurves:
        ids = [(isinstance(image.id, str), image.id) for image in self.labels.images]
        rank = np.argsort(sorted(range(len(ids)), key=ids.__getitem__))
        return precision_curves(self.truth, self.found, rank, self.iou, self.min_height, self.max_height)

    @property
    def people(self) -> int:
        return self.curve.people

    @property
    def lamr(self) -> float:
        """The log-average miss rate."""
        return self.curve.log_average

    @property
    def average_precision(self) -> float:
        """COCO's average precision at `iou`."""
        return float(self.precision.at_iou.mean())

    @property
    def coco_average_precision(self) -> float:
        """The same, averaged over overlaps from 0.5 to 0.95."""
        return float(self.precision.at_coco_overlaps.mean())

    @cached_property
    def suggested(self) -> OperatingPoint:
        """The threshold with the best F1, and its rates. It is infinite if no detection is a person."""
        return self.curve.best()

    @cached_property
    def label_confidence(self) -> Floats:
        """For each labelled box, the confidence with which it was found, or minus infinity."""
        return np.r_[self.found.confidence, -np.inf][self.matches.finder]

    @cached_property
    def by_height(self) -> list[HeightBand]:
        """The bands that hold people. Each is scored as a height range of its own."""
        bands = []
        for edge, next_edge in pairwise(HEIGHT_EDGES):
            low, high = max(edge, self.min_height), min(math.nextafter(next_edge, 0), self.max_height)
            if (wanted := self.truth.wanted(low, high)).any():
                curve = MissRateCurve.of(self.found, match(self.truth, self.found, self.iou, low, high))
                found = float((self.label_confidence[wanted] >= self.suggested.threshold).mean())
                bands.append(
                    HeightBand(low, min(next_edge, self.max_height), curve.people, curve.log_average, found)
                )
        return bands

    def figures(self) -> dict[str, Any]:
        """Everything but the curves, ready for JSON: an infinite value is None."""
        return _finite(
            {
                "lamr": self.lamr,
                "miss_at_0.1": self.curve.at_rate(0.1).miss_rate,
                "miss_at_1": self.curve.at_rate(1).miss_rate,
                "average_precision": self.average_precision,
                "coco_average_precision": self.coco_average_precision,
                "suggested": _finite(asdict(self.suggested)),
                "by_height": [_finite(asdict(band)) for band in self.by_height],
                "images": self.truth.images,
                "people": self.people,
                "detections": len(self.found.confidence),
                "unlisted_detections": self.unlisted,
                "unsearched_images": self.unsearched,
                "iou": self.iou,
                "min_height": self.min_height,
                "max_height": self.max_height,
            }
        )


def _finite(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: None if value == math.inf else value for name, value in figures.items()}


def evaluate(
    labels: str | PathLike[str] | Labels,
    results: str | PathLike[str] | Mapping[Any, Detections] | Detects,
    *,
    iou: float = 0.5,
    min_height: float = 0,
    max_height: float = math.inf,
    category: int | None = None,
    fixed_camera: bool = False,
    frames: tuple[int, float] | None = None,
) -> Evaluation:
    """Score a results file, detections by image id, or a `Detector` with a threshold of 0, against labels.

    A detection finds a person whom it overlaps by `iou`. People outside the height range, in pixels, are
    neither required nor held against the detector. `category` says which COCO category of a results file
    means people, where the labels leave that in doubt. JSON Lines list the images that were searched, so
    only those are scored. `frames` are the first and the last to score. With `fixed_camera`, a
    `Detector` watches them in their order.
    """
    if not isinstance(labels, Labels):
        labels = read_labels(labels, split=FOR_SCORING, verbatim=True)
    if fixed_camera and not hasattr(results, "camera"):
        raise PasserbyError("fixed_camera is for a Detector, and not for results that were made already")
    ranged = labels.within_frames(*frames) if frames else labels
    truth = scorable_truth(ranged, iou, min_height, max_height)
    truth = Truth.of(labels) if frames else truth  # results are paired with all the images, and then cut
    if isinstance(results, Detects):
        results = dict(detected(ranged, results, fixed_camera=fixed_camera))
    image, xywh, confidence, searched = (
        _flattened(labels, results)
        if isinstance(results, Mapping)
        else results_for(labels, Path(results), category)
    )
    if not (np.isfinite(xywh).all() and np.isfinite(confidence).all()):
        raise PasserbyError("a detection has a box or a confidence that is NaN or infinite")
    listed = image != UNLISTED
    found = Found.of(image[listed], xywh[listed], confidence[listed], truth.images)
    everywhere = Evaluation(labels, truth, found, iou, min_height, max_height, int((~listed).sum()))
    scored = everywhere.on(set(compress(labels.images, searched)).intersection(ranged.images))
    return replace(scored, unsearched=len(ranged.images) - len(scored.labels.images))


def scorable_truth(labels: Labels, iou: float, min_height: float, max_height: float) -> Truth:
    """The labels' boxes, once it is certain that these settings leave something to score."""
    if not 0 < iou <= 1:
        raise PasserbyError(f"the overlap (iou) must be above 0 and at most 1, not {iou:g}")
    if not 0 <= min_height <= max_height:
        raise PasserbyError(f"heights from {min_height:g} to {max_height:g} px are not a range")
    truth = Truth.of(labels)
    if not truth.wanted(min_height, max_height).any():
        heights = truth.xywh[~truth.is_region, 3]
        theirs = (
            f"; its people are {heights.min():.0f} to {heights.max():.0f} px tall" if len(heights) else ""
        )
        raise PasserbyError(f"{labels.source} has no people in this height range{theirs}")
    return truth


def _flattened(labels: Labels, results: Mapping[Any, Detections]) -> Paired:
    index = {image.id: position for position, image in enumerate(labels.images)}
    if results and index.keys().isdisjoint(results):
        raise PasserbyError(
            f"no result is for a labelled image: the results have ids such as {next(iter(results))!r}, "
            f"and the labels {labels.images[0].id!r}"
        )
    everything = [Detections.empty(), *results.values()]
    images = [UNLISTED, *(index.get(key, UNLISTED) for key in results)]
    return Paired(
        np.repeat(images, [len(found) for found in everything]),
        exact_xywh(np.concatenate([np.reshape(found.xyxy, (-1, 4)) for found in everything])),
        np.concatenate([found.confidence for found in everything]),
        searched=np.ones(len(labels.images), bool),
    )
