"""The boxes of all images in flat arrays, which is the form that matching works on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Floats, Integers
from passerby.labels.labelled import Labels, exact_xywh


@dataclass(frozen=True, eq=False)
class Truth:
    """Labelled boxes by image. Those of image i are rows starts[i]:starts[i + 1]."""

    xywh: Floats
    is_region: Flags
    starts: Integers

    @classmethod
    def of(cls, labels: Labels) -> Truth:
        images, stated = labels.images, labels.stated_xywh
        parts = [part for image in images for part in (image.people, image.ignored)]
        counts = np.array([len(part) for part in parts], np.int64)
        is_region = np.repeat(np.arange(len(parts)) % 2 == 1, counts)
        if images and all(image in stated for image in images):
            xywh = np.concatenate([stated[image] for image in images])
        else:
            xywh = exact_xywh(np.concatenate([np.empty((0, 4)), *parts]))
        return cls(xywh, is_region, np.r_[0, counts.cumsum()[1::2]])

    @property
    def images(self) -> int:
        return len(self.starts) - 1

    def wanted(self, min_height: float, max_height: float) -> Flags:
        """The people whom a detector must find."""
        return ~self.is_region & (min_height <= self.xywh[:, 3]) & (self.xywh[:, 3] <= max_height)


@dataclass(frozen=True, eq=False)
class Found:
    """Detections by image, and best first within one. Those of image i are rows starts[i]:starts[i + 1]."""

    xywh: Floats
    confidence: Floats
    starts: Integers
    ranking: Integers
    """The rows, best first over all images."""
    origin: Integers
    """The place of each row in the input."""

    @classmethod
    def of(cls, image: Integers, xywh: Floats, confidence: Floats, images: int) -> Found:
        confidence = np.asarray(confidence, np.float64)
        best_first = np.argsort(-confidence, kind="stable")
        by_image = np.argsort(image[best_first], kind="stable")
        origin, ranking = best_first[by_image], np.empty_like(by_image)
        ranking[by_image] = np.arange(len(by_image))
        starts = np.r_[0, np.bincount(image, minlength=images).cumsum()]
        return cls(xywh[origin], confidence[origin], starts, ranking, origin)

    def within(self, images: Flags) -> Found:
        """The detections in the flagged images, which are numbered afresh."""
        rows = np.argsort(self.origin)  # the order of the input, which breaks ties
        rows = rows[images[self.image[rows]]]
        renumbered = images.cumsum() - 1
        return Found.of(
            renumbered[self.image[rows]], self.xywh[rows], self.confidence[rows], int(images.sum())
        )

    def kept(self, image: int, threshold: float) -> Boxes:
        """One image's detections at a threshold."""
        rows = slice(*self.starts[image : image + 2])
        return boxes.from_xywh(self.xywh[rows][self.confidence[rows] >= threshold])

    @cached_property
    def image(self) -> Integers:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
