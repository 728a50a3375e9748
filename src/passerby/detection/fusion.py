"""The models' scores joined into one log-odds. Li et al. (2018), eq. 9."""

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Integers
from passerby.fdml.vote import fuse

# The columns of a candidate's evidence. A model that did not see the candidate leaves NaN.
PROPOSAL, FIRST_LOOK, SECOND_LOOK, VERIFICATION = range(4)
SCORES = 4
# The scores; the size, its square, and a constant; the breadth; and each score times size and times breadth.
SIZE, CONSTANT, TERMS = SCORES, SCORES + 2, 3 * SCORES + 4
# A candidate is weighed by the last model that saw it, or as one that the cascade found by itself.
PROPOSED, RESCORED, VERIFIED, SCANNED = range(4)
ROUTES = 4
SUREST = 10.0  # log-odds


def _size(pixels: Floats) -> Floats:
    return np.log(pixels.clip(8, 100) / 32)


def terms(evidence: Floats, people: Boxes) -> Floats:
    """What is weighted, as (TERMS, n). Each model is better on some sizes and shapes than on others."""
    size = _size(boxes.sizes(people))
    breadth = np.log((boxes.widths(people) / boxes.heights(people)).clip(0.45, 1.5) / 0.45)
    scores = np.where(np.isnan(evidence), 0, evidence).T
    return np.concatenate(
        [scores, [size, size**2, np.ones(len(size)), breadth], scores * size, scores * breadth]
    )


def routes(evidence: Floats) -> Integers:
    seen = ~np.isnan(evidence)
    return np.where(seen[:, VERIFICATION], SCANNED - seen[:, PROPOSAL], seen[:, FIRST_LOOK])


def log_odds(weights: Floats, evidence: Floats, people: Boxes) -> Floats:
    """`weights` is (ROUTES, TERMS)."""
    return fuse(terms(evidence, people), weights[routes(evidence)].T)


def uncalibrated() -> Floats:
    """Weights that take the networks' votes at their word."""
    weights = np.zeros((ROUTES, TERMS))
    weights[PROPOSED, PROPOSAL], weights[SCANNED, VERIFICATION] = 1, 1
    weights[RESCORED : VERIFIED + 1, [PROPOSAL, FIRST_LOOK]] = 0.6, 0.4
    return weights


def expecting(weights: Floats, usual: float, spread: float) -> Floats:
    """With a log-normal prior on size in place of any other. The odds of people of the `usual` size stay."""
    middle, changed = _size(np.array(usual)), weights.copy()
    changed[:, SIZE:CONSTANT] = np.array([middle, -0.5]) / spread**2
    changed[:, CONSTANT] += (weights - changed)[:, SIZE:CONSTANT] @ [middle, middle**2]
    return changed


def confidence(odds: Floats) -> Floats:
    """No calibration supports certainty. Easing off short of it also keeps the best from tying."""
    return 1 / (1 + np.exp(-SUREST * np.tanh(odds / SUREST)))
