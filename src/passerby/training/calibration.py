"""Fusion weights that make confidence a probability, fitted on held-out pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from passerby.arrays import Flags, Floats
from passerby.detection import fusion
from passerby.detection.model import Model
from passerby.training.data.sources import Source
from passerby.training.held_out import Outcomes, outcomes
from passerby.training.recipe import Recipe

MOST_PICTURES, MOST_SCANNED = 800, 150  # the cascade alone is slow
STIFFNESS = 10.0  # how firmly a weight is held at what it was, as the precision of a normal prior


def _changes(terms: Floats, odds: Floats, is_person: Flags) -> Floats:
    """How much of each term to add to the odds: by a logistic regression that distrusts few cases."""

    def cost(change: Floats) -> tuple[float, Floats]:
        changed = odds + terms @ change
        loss = (np.logaddexp(0, changed) - changed * is_person).sum() + STIFFNESS * change @ change / 2
        return loss, (expit(changed) - is_person) @ terms + STIFFNESS * change

    return minimize(cost, np.zeros(terms.shape[1]), jac=True).x


def fitted(weights: Floats, route: int, results: Outcomes) -> Floats:
    """One route's weights."""
    own = fusion.routes(results.found.evidence) == route
    terms = fusion.terms(results.found.evidence[own], results.found.boxes[own]).T
    return weights + _changes(terms, results.odds[own], results.is_person[own])


def rescaled(model: Model, held_out: Sequence[Source], recipe: Recipe, threads: int) -> Model:
    """The odds only stretched and shifted. That keeps their order, so the pictures can still judge it."""
    results = outcomes(model, held_out, recipe, MOST_PICTURES, threads)
    stretch, shift = _changes(
        np.c_[results.odds, np.ones(len(results.odds))], results.odds, results.is_person
    )
    weights = model.fusion * max(1 + stretch, 0.5)
    weights[:, fusion.CONSTANT] += shift
    return replace(model, fusion=weights)


def calibrated(model: Model, held_out: Sequence[Source], recipe: Recipe, threads: int) -> Model:
    """Stage by stage, since the odds so far decide what the next stage sees."""
    parts = {fusion.PROPOSED: replace(model, rescorer=None, cascade=None)}
    if model.rescorer:
        parts[fusion.RESCORED] = replace(model, cascade=None)
    if model.cascade:
        parts[fusion.VERIFIED] = model
    if model.cascade and recipe.cascade:
        parts[fusion.SCANNED] = model.half("k-tangent")
    weights = model.fusion.copy()
    for route, part in parts.items():
        most = MOST_SCANNED if route == fusion.SCANNED else MOST_PICTURES
        results = outcomes(replace(part, fusion=weights), held_out, recipe, most, threads)
        weights[route] = fitted(weights[route], route, results)
    return replace(model, fusion=weights)
