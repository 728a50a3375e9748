"""What a model learns from: pools of real people, drawn people, background and mistakes."""

from collections.abc import Callable

import numpy as np

from passerby.arrays import Boxes
from passerby.detection.pyramid import Pyramid
from passerby.errors import PasserbyError
from passerby.training import mining, staging
from passerby.training.patches import Patches, Source, patch_window
from passerby.training.recipe import Recipe
from passerby.training.scenes import Scenes
from passerby.workers import available_cores


class Stock:
    def __init__(self, scenes: Scenes, recipe: Recipe, rng: np.random.Generator, rows: int = 80) -> None:
        self.scenes, self.recipe, self.rng = scenes, recipe, rng
        window, plain = patch_window(recipe.settings.aspect, rows, recipe.context), recipe.most_mistakes // 4
        self.people, self.mistakes = (
            Patches(window, recipe.most_people),
            Patches(window, recipe.most_mistakes),
        )
        self.plain, self.parts = Patches(window, plain), Patches(window, plain // 2)
        self.drawn, self.decoys = (
            Patches(window, recipe.drawn),
            Patches(window, recipe.drawn + recipe.cut_outs // 2),
        )
        self.company = Patches(window, recipe.drawn // 2 + recipe.cut_outs)
        self.people.cut(mining.people(scenes, recipe.most_people, rng))
        self.plain.cut(mining.backgrounds(scenes, plain, recipe.heights, rng), loss=0.1)
        if not len(self.plain):
            raise PasserbyError(
                "the images have no background to learn from: people and ignore regions cover them"
            )
        self.parts.cut(mining.body_parts(scenes, plain // 2, recipe.heights[0], rng))

    def stage(self) -> None:
        """Draw everything afresh."""
        drawn, rng = self.recipe.drawn, self.rng
        self.drawn.count = self.decoys.count = self.company.count = 0
        staging.stage_people(self.plain, drawn, self.drawn, rng)
        staging.stage_company(self.people, drawn // 2, self.company, rng)
        staging.stage_cut_outs(self.people, self.plain, self.recipe.cut_outs, self.company, rng)
        staging.stage_huddles(self.people, self.recipe.cut_outs // 2, self.decoys, rng)
        staging.stage_decoys(self.plain, drawn, self.decoys, rng)

    def mine(self, find: Callable[[Pyramid], Boxes], share: float, most_scenes: int) -> None:
        count = int(share * self.recipe.most_mistakes)
        self.mistakes.cut(mining.mistakes(self.scenes, find, count, most_scenes, available_cores(), self.rng))

    def sources(self, mistakes: int, plain: int) -> list[Source]:
        real = 30 if self.recipe.drawn else 38
        return [
            Source(self.people, real, True),
            Source(self.company, 8 if self.recipe.drawn else 22, True),
            Source(self.drawn, 22, True),
            Source(self.mistakes, mistakes, False),
            Source(self.plain, plain, False),
            Source(self.parts, 8, False),
            Source(self.decoys, 16, False),
        ]
