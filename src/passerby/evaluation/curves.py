"""Miss rate against false alarms, as the threshold falls."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.evaluation.matching import HIT, IGNORED, Matches
from passerby.evaluation.tables import Found

REFERENCE_RATES = np.logspace(-2, 0, 9)  # false alarms an image, over which the log-average is taken


def average_precision(hits: Integers, kept: Integers, people: int) -> float:
    """From the counts of hits and of all that is kept, as the threshold falls."""
    envelope = np.maximum.accumulate((hits / kept)[::-1])[::-1]
    return float(envelope @ np.diff(hits, prepend=0) / max(people, 1))


@dataclass(frozen=True)
class OperatingPoint:
    """What a detector does when it keeps the detections with a confidence of `threshold` or more."""

    threshold: float
    miss_rate: float
    false_alarms_per_image: float
    precision: float


@dataclass(frozen=True, eq=False)
class MissRateCurve:
    """One point for each distinct confidence, after a first point at which nothing is kept."""

    thresholds: Floats
    hits: Integers
    false_alarms: Integers
    people: int
    images: int

    @classmethod
    def of(cls, found: Found, matches: Matches) -> MissRateCurve:
        ranked = found.ranking[matches.outcome[found.ranking] != IGNORED]
        confidence = found.confidence[ranked]
        # No threshold can part equal confidences, so only the last of them is a point.
        last = np.flatnonzero(np.diff(confidence, append=-np.inf))
        hits = (matches.outcome[ranked] == HIT).cumsum()[last]
        people, images = int(matches.wanted.sum()), len(found.starts) - 1
        return cls(np.r_[np.inf, confidence[last]], np.r_[0, hits], np.r_[0, last + 1 - hits], people, images)

    @property
    def miss_rate(self) -> Floats:
        return 1 - self.hits / self.people

    @property
    def false_alarms_per_image(self) -> Floats:
        return self.false_alarms / self.images

    @property
    def log_average(self) -> float:
        """The geometric mean of the miss rate at nine rates from 0.01 to 1 false alarm an image."""
        sampled = self.miss_rate[np.searchsorted(self.false_alarms_per_image, REFERENCE_RATES, "right") - 1]
        # Half a person is the floor: on a small set, one point with no miss would zero the mean.
        return float(np.exp(np.log(sampled.clip(0.5 / self.people)).mean()))

    @property
    def average_precision(self) -> float:
        """PASCAL's, over every detection."""
        return average_precision(self.hits[1:], (self.hits + self.false_alarms)[1:], self.people)

    def at_rate(self, false_alarms_per_image: float) -> OperatingPoint:
        """The highest threshold that misses as few people as this rate of false alarms allows."""
        allowed = np.searchsorted(self.false_alarms_per_image, false_alarms_per_image, "right") - 1
        return self._point(int(np.searchsorted(self.hits, self.hits[allowed])))

    def best(self) -> OperatingPoint:
        """The point with the greatest F1, which weighs a miss and a false alarm alike."""
        index = int((self.hits / (self.people + self.hits + self.false_alarms)).argmax())
        return self._point(index)

    def _point(self, index: int) -> OperatingPoint:
        hits, false_alarms = int(self.hits[index]), int(self.false_alarms[index])
        return OperatingPoint(
            self._short_threshold(index),
            1 - hits / self.people,
            false_alarms / self.images,
            hits / max(hits + false_alarms, 1),
        )

    def _short_threshold(self, index: int) -> float:
        """A threshold of few digits that keeps exactly the same detections, so that it can be typed."""
        exact = float(self.thresholds[index])
        below = self.thresholds[index + 1] if index + 1 < len(self.thresholds) else exact - 0.01
        candidates = (float(np.floor(exact * 10**digits) / 10**digits) for digits in range(2, 10))
        return next((short for short in candidates if below < short <= exact), exact)
