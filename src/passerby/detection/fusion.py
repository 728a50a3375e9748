"""The models' scores joined into one log-odds. Li et al. (2018), eq. 9."""

import numpy as np

from passerby.arrays import Flags, Floats
from passerby.fdml.vote import fuse

# The columns of a candidate's evidence. A model that did not see the candidate leaves NaN.
PROPOSAL, FIRST_LOOK, SECOND_LOOK, VERIFICATION = range(4)
SUREST = 10.0  # log-odds
SCORES = 4
TERMS = SCORES + 3  # the scores, the size, its square, and a constant


def sizes(heights: Floats) -> Floats:
    return np.log(heights.clip(8, 100) / 32)


def terms(evidence: Floats, heights: Floats) -> Floats:
    """What is weighted, as (TERMS, n). Height counts because small windows, and their mistakes, are many."""
    size = sizes(heights)
    return np.vstack([np.where(np.isnan(evidence), 0, evidence).T, size, size**2, np.ones(len(heights))])


def is_verified(evidence: Floats) -> Flags:
    return ~np.isnan(evidence[:, VERIFICATION])


def log_odds(weights: Floats, evidence: Floats, heights: Floats) -> Floats:
    """`weights` is (2, TERMS): for candidates that the cascade did not score, and for those that it did."""
    return fuse(terms(evidence, heights), weights[is_verified(evidence).astype(int)].T)


def confidence(odds: Floats) -> Floats:
    """No calibration supports certainty. Easing off short of it also keeps the best from tying."""
    return 1 / (1 + np.exp(-SUREST * np.tanh(odds / SUREST)))
