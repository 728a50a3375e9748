"""Fusion weights that make confidence a probability, fitted on held-out scenes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from passerby import boxes
from passerby.arrays import Flags, Floats, Pixels
from passerby.detection import fusion, search
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid
from passerby.resample import resized
from passerby.training.mining import is_background
from passerby.training.recipe import Recipe
from passerby.training.scenes import Scene, Scenes, at_most
from passerby.workers import available_cores

MOST_SCENES = 500
VIEWS = 8  # sizes at which each cropped person is shown
LEAST_CASES = 10  # of each outcome, for a fit
FOUND = 0.4  # intersection over union


def _views(scene: Scene, pixels: Pixels, heights: tuple[float, float]) -> Iterator[tuple[Scene, Pixels]]:
    """A scene as it is; a cropped person at sizes across the range."""
    if not scene.cropped:
        yield scene, pixels
        return
    own = boxes.heights(scene.people)[0]
    for height in np.geomspace(min(heights[0] * 1.1, own), own, VIEWS):
        rows, columns = (round(side * height / own) for side in pixels.shape[:2])
        people = scene.people * ([columns / pixels.shape[1], rows / pixels.shape[0]] * 2)
        yield replace(scene, people=people), resized(pixels, (rows, columns))


def outcomes(model: Model, scenes: Scenes, recipe: Recipe) -> tuple[search.Candidates, Flags, Floats]:
    """The merged candidates whose truth is known, whether each is a person, and how much it counts.

    Crops say nothing of how common people are, so they count as `people_per_scene` in each whole scene.
    """
    indices = at_most(range(len(scenes.labels)), MOST_SCENES, np.random.default_rng(0))
    crops = sum(scenes.labels[index].cropped for index in indices)
    crop_weight = recipe.people_per_scene * (len(indices) - crops) / max(crops * VIEWS, 1)
    kept = []
    for original, image in scenes.chosen(indices):
        for scene, pixels in _views(original, image, recipe.heights):
            found = search.examined(model, Pyramid(pixels, available_cores()), *recipe.heights)
            found, _ = search.merged(model, found, search.log_odds(model, found))
            overlaps = (
                boxes.iou(*(boxes.with_aspect(each, 0.41) for each in (found.boxes, scene.people))) > FOUND
            )
            is_person = (overlaps & (overlaps.cumsum(axis=0) == 1)).any(axis=1)
            known = is_person | is_background(scene, found.boxes)
            weights = np.full(len(found), crop_weight if scene.cropped else 1.0)
            kept.append([column[known] for column in (found.boxes, found.evidence, is_person, weights)])
    people, evidence, is_person, weights = (np.concatenate(column) for column in zip(*kept, strict=True))
    return search.Candidates(people, evidence), is_person, weights


def fitted(found: search.Candidates, is_person: Flags, weights: Floats, prior: Floats) -> Floats:
    """A logistic regression. With few cases it rescales the `prior` weights, and hardly reshapes them."""
    if min(is_person.sum(), (~is_person).sum()) < LEAST_CASES:
        return prior
    basis = np.vstack([10 * prior[:-1], np.diag([0.03, 0.1, 0.1, 0.3, 0.3, 0.1])])
    terms = fusion.terms(found.evidence, boxes.heights(found.boxes))[:-1]
    regression = LogisticRegression(max_iter=1000).fit((basis @ terms).T, is_person, weights)
    return np.r_[regression.coef_[0] @ basis, regression.intercept_]


def calibrated(model: Model, scenes: Scenes, recipe: Recipe) -> Model:
    """First F-DML's scores alone, since they decide what the cascade sees; then the two halves together."""
    plain = fitted(*outcomes(replace(model, cascade=None), scenes, recipe), model.fusion[0])
    model = replace(model, fusion=np.stack([plain, plain + np.eye(fusion.TERMS)[fusion.VERIFICATION] * 0.3]))
    if model.cascade is None:
        return model
    found, is_person, weights = outcomes(model, scenes, recipe)
    seen = fusion.is_verified(found.evidence)
    return replace(
        model, fusion=np.stack([plain, fitted(found[seen], is_person[seen], weights[seen], model.fusion[1])])
    )
