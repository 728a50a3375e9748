"""Unbiased subsets that favour the samples that matter, so that a round's cost is bounded."""

import numpy as np

from passerby.arrays import Floats, Integers


def inclusion_chances(importance: Floats, count: int) -> Floats:
    """Chances in proportion to `importance`, but at most 1, that sum to about `count`."""
    if count >= len(importance):
        return np.ones(len(importance))
    ordered = np.sort(importance)[::-1]
    # With the k most important certain, the rest share count - k. The largest such scale is the right one.
    scale = ((count - np.arange(count)) / ordered[::-1].cumsum()[::-1][:count]).max()
    return np.minimum(importance * scale, 1)


def draw(chances: Floats, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Systematic sampling: distinct indices, in order, and how many samples each stands for."""
    picks = np.flatnonzero(np.diff(np.floor(chances.cumsum() + rng.random()), prepend=0))
    return picks, 1 / chances[picks]
