"""Training the proposer and the rescorer, each against its own mistakes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from passerby.arrays import Boxes
from passerby.detection import fusion, search
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid
from passerby.fdml.network import Network
from passerby.resample import crops_of_each
from passerby.training.fitting import Fit
from passerby.training.progress import Advance
from passerby.training.recipe import Recipe, Schedule, proposer_for, rescorer_for
from passerby.training.scenes import Scenes
from passerby.training.stock import Stock


def _fit(
    fit: Fit, stock: Stock, schedule: Schedule, mine: Callable[[Network], None], advance: Advance
) -> Network:
    for lap, steps in enumerate(np.diff(np.linspace(0, schedule.steps, schedule.rounds + 2).astype(int))):
        if lap:
            mine(fit.network())
            stock.stage()
        fit.run(int(steps), advance)
    return fit.network()


def _gated(proposer: Network, stock: Stock) -> Model:
    """A model of the proposer alone, whose gate passes the recipe's share of plain background."""
    recipe, patch = stock.recipe, stock.plain.window
    box = proposer.window.around(patch.centre)[0]
    gates = proposer.assess(crops_of_each(stock.plain.pixels, box, proposer.window.shape)).gate
    settings = replace(recipe.settings, gate=float(np.quantile(gates, 1 - recipe.passed)))
    return Model(proposer, None, None, np.tile(recipe.prior, (2, 1)), settings)


def train_proposer(scenes: Scenes, recipe: Recipe, start: Network | None, advance: Advance) -> Model:
    rng = np.random.default_rng([recipe.seed, 1])
    stock = Stock(scenes, recipe, rng)
    stock.stage()
    stock.mistakes.add(stock.plain.pixels, stock.plain.facts["height"], loss=0.1)  # until there are real ones

    def mine(network: Network) -> None:
        model = _gated(network, stock)
        stock.mine(
            lambda pyramid: search.proposed(model, pyramid, *recipe.heights).boxes,
            0.3,
            recipe.most_scenes // 2,
        )

    architecture = proposer_for(recipe.settings.aspect)
    # The scan steps two pixels and a third of an octave at a time, and sees nothing worse than half of that.
    augmentation = replace(recipe.augmentation, shift=0.07, zoom=0.13)
    fit = Fit(architecture, stock.sources(mistakes=64, plain=40), augmentation, recipe.proposer, rng, start)
    return _gated(_fit(fit, stock, recipe.proposer, mine, advance), stock)


def train_rescorer(
    model: Model, scenes: Scenes, recipe: Recipe, start: Network | None, advance: Advance
) -> Model:
    rng = np.random.default_rng([recipe.seed, 2])
    stock = Stock(scenes, recipe, rng)
    stock.stage()
    stock.mine(
        lambda pyramid: search.proposed(model, pyramid, *recipe.heights).boxes, 0.7, recipe.most_scenes
    )

    def mine(network: Network) -> None:
        current = replace(model, rescorer=network)

        def find(pyramid: Pyramid) -> Boxes:
            found = search.rescored(current, pyramid, search.proposed(current, pyramid, *recipe.heights))
            return found.distinct(fusion.SECOND_LOOK, 0.4).boxes

        stock.mine(find, 0.25, recipe.most_scenes)

    architecture = rescorer_for(recipe.settings.aspect, recipe.context, recipe.normalises)
    fit = Fit(
        architecture, stock.sources(mistakes=42, plain=2), recipe.augmentation, recipe.rescorer, rng, start
    )
    return replace(model, rescorer=_fit(fit, stock, recipe.rescorer, mine, advance))
