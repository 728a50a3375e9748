"""Training the covariance cascade on the proposer's mistakes."""

from dataclasses import replace

import numpy as np

from passerby.arrays import Integers, Pixels
from passerby.covariance import Cascade, train_cascade
from passerby.detection import search
from passerby.detection.model import Model
from passerby.fdml.network import Window
from passerby.training import mining
from passerby.training.augmentation import augmented
from passerby.training.patches import Patches
from passerby.training.progress import Advance
from passerby.training.recipe import Recipe
from passerby.training.scenes import Scenes
from passerby.training.stock import Stock

PATCH_ROWS = 120
POSITIVES, TRIED = 7000, 20_000


def train_verifier(model: Model, scenes: Scenes, held_out: Scenes, recipe: Recipe, advance: Advance) -> Model:
    settings = recipe.cascade
    assert settings is not None
    rng, least = np.random.default_rng([recipe.seed, 3]), recipe.settings.verified_from
    window = Window(64, 2 * round(24 * (recipe.settings.aspect + 0.25)), 48)
    heights = max(least, recipe.heights[0]), recipe.heights[1]
    recipe = replace(
        recipe, heights=heights, most_mistakes=recipe.most_mistakes // 2, drawn=recipe.drawn // 3
    )
    stock = Stock(scenes, recipe, rng, PATCH_ROWS)
    stock.stage()
    stock.mine(lambda pyramid: search.proposed(model, pyramid, *heights).boxes, 1, recipe.most_scenes)
    unseen = Patches(stock.people.window, POSITIVES // 4)
    unseen.cut(mining.people(held_out, POSITIVES // 4, rng))
    # The cascade sees boxes that the rescorer has already put in place.
    gentle = replace(
        recipe.augmentation, shift=0.03, zoom=0.06, rotation=0.03, hidden=0.1, shortest=least, shrunk=0.3
    )

    def rendered(pool: Patches, indices: Integers) -> Pixels:
        return augmented(
            pool.pixels[indices], pool.window.person, pool.facts["height"][indices], window, gentle, rng
        )[0]

    def sample(*wanted: tuple[Patches, float]) -> Pixels:
        parts = [np.empty((0, *window.shape, 4), np.uint8)]
        for pool, count in wanted:
            tall = rng.permutation(np.flatnonzero(pool.facts["height"] >= least))
            chosen = np.resize(tall, min(int(count), 4 * len(tall)))
            parts += [rendered(pool, chosen[first : first + 2000]) for first in range(0, len(chosen), 2000)]
        return np.concatenate(parts)

    def negatives(cascade: Cascade | None, count: int) -> Pixels:
        windows = sample(
            (stock.mistakes, 0.8 * TRIED), (stock.parts, 0.1 * TRIED), (stock.decoys, 0.1 * TRIED)
        )
        hardness = rng.random(len(windows)) if cascade is None else cascade.score(windows)
        return windows[np.argsort(-hardness, kind="stable")[:count]]

    positives = sample((stock.people, POSITIVES), (stock.drawn, POSITIVES / 4))
    cascade = train_cascade(
        positives, sample((unseen, POSITIVES / 4)), negatives, settings, rng, lambda *_: advance(1)
    )
    return replace(model, cascade=cascade)
