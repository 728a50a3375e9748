"""Whether one detector is better than another, by how much, and how sure that is."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from passerby.evaluation.scoring import Evaluation

BETTER, SAME, WORSE = "better", "no different", "worse"
LEAST_GAIN, SURE_ENOUGH = 0.01, 0.8  # for a difference to count
MOST_PARTS = 20
SAME_MOMENT = 10  # frames; so close together, they say the same


@dataclass(frozen=True)
class Verdict:
    """On average precision. The doubt is a jackknife's, which leaves out one part of the images at a time."""

    word: str
    """`better`, `no different` or `worse`."""
    new: float
    old: float
    sureness: float
    """The chance that more images like these would show a difference of the same sign."""
    margin: float
    """The true difference lies within this of the measured one, nine times in ten."""
    people: int
    images: int

    @classmethod
    def of(cls, new: Evaluation, old: Evaluation) -> Verdict:
        """Of two evaluations on the same images."""
        images = new.labels.images
        moments = {(image.sequence or image.name, (image.frame or 0) // SAME_MOMENT) for image in images}
        count = min(max(len(moments), 2), MOST_PARTS, len(images))
        parts = np.arange(len(images)) * count // len(images)
        gains = [
            new.precision.average_on(parts != part) - old.precision.average_on(parts != part)
            for part in range(count)
        ]
        gain, sureness, margin = new.average_precision - old.average_precision, 0.5, 1.0
        if count > 1:
            # A few parts can agree by chance, so the error is at least that of a count of people.
            error = math.sqrt(max((count - 1) * np.var(gains), abs(gain) / new.people, 1e-18))
            sureness = float(stdtr(count - 1, abs(gain) / error))
            margin = min(float(stdtrit(count - 1, 0.95)) * error, 1.0)
        word = SAME if abs(gain) < LEAST_GAIN or sureness < SURE_ENOUGH else BETTER if gain > 0 else WORSE
        return cls(
            word, new.average_precision, old.average_precision, sureness, margin, new.people, len(images)
        )

    def told(self, new: str, old: str) -> str:
        """In plain words, given the two detectors' names."""
        gain = 100 * (self.new - self.old)
        sure = "" if self.word == SAME else f", and that is {min(self.sureness, 0.99):.0%} sure"
        return (
            f"{new} is {self.word} {'from' if self.word == SAME else 'than'} {old}{sure}. "
            f"Its average precision is {self.new:.1%} against {self.old:.1%}: {gain:+.1f} points, "
            f"give or take {100 * self.margin:.1f}, on {self.people:,} people in {self.images:,} images."
        )


def verdicts(scored: Mapping[str, Evaluation]) -> list[str]:
    """What the first detector does, and how it compares with each of the others."""
    (name, first), *others = scored.items()
    point = first.suggested
    does = (
        f"{name} finds {1 - point.miss_rate:.0%} of the people, with {point.false_alarms_per_image:.2g} "
        f"false alarms an image, at a threshold of {point.threshold:.10g}."
        if point.threshold < math.inf
        else f"{name} finds nobody at any threshold."
    )
    return [*(Verdict.of(first, other).told(name, its_name) for its_name, other in others), does]
