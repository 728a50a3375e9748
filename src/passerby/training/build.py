"""A recipe's stages, in order: for the bundled model, `train` and `adapt` alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from passerby.covariance import Cascade, CascadeSettings
from passerby.detection import fusion
from passerby.detection.model import Model
from passerby.detection.proposer import Proposer
from passerby.detection.rescorer import Rescorer
from passerby.nets.network import Network
from passerby.training.architecture import ASPECT
from passerby.training.calibration import calibrated, rescaled
from passerby.training.checkpoint import Checkpoint, run_key
from passerby.training.data.augmentation import Augmentation
from passerby.training.data.crops import Composer
from passerby.training.data.pool import Pool
from passerby.training.data.sources import Data, Source
from passerby.training.dense import DenseCourse
from passerby.training.held_out import outcomes
from passerby.training.learner import Learner
from passerby.training.mining import false_alarms, with_decoys
from passerby.training.progress import Progress
from passerby.training.recipe import Recipe
from passerby.training.rescoring import RescoringCourse
from passerby.training.schedule import Schedule
from passerby.training.trainer import Trainer, one_thread_each
from passerby.training.verifying import train_verifier

MOST_CHECKED = 300  # held-out pictures, while a network trains


@dataclass
class Run:
    data: Data
    recipe: Recipe
    start: Model | None
    checkpoint: Checkpoint
    threads: int

    def __post_init__(self) -> None:
        self.learner = Learner(self.recipe.dense_graph, self.recipe.seed)
        self._compose(self.data.training, (self.recipe.primer or self.recipe).augmentation)

    def _compose(self, sources: Sequence[Source], augmentation: Augmentation) -> None:
        # One camera's frames are learned as a search will see them. The corpus is darkened at random anyway.
        pool = Pool(sources, self.recipe.memory, self.recipe.exposure if self.start else 0)
        self.composer = Composer(pool, self.data.cut_outs, augmentation)

    def _remembered(self, stage: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """A stage's arrays, worked out unless the checkpoint has them."""
        if stage not in self.checkpoint.stages:
            self.checkpoint.save(stage, {key: torch.from_numpy(own) for key, own in work().items()})
        return {key: own.numpy() for key, own in self.checkpoint.stages[stage].items()}

    def _fit(
        self, name: str, trainer: Trainer, model_of: Callable[[Network], Model], progress: Progress
    ) -> Model:
        if name in self.checkpoint.stages:
            trainer.load_state_dict(self.checkpoint.stages[name])
        steps, label = trainer.schedule.steps, f"Training the {name}"
        pauses = np.linspace(0, steps, trainer.schedule.checks + 1).round().astype(int).tolist()
        for pause in (pause for pause in pauses if pause > trainer.step):
            advance = progress.stage(label, steps, trainer.step)
            trainer.run(pause, advance, lambda: self.checkpoint.save(name, trainer.state_dict()))
            if self.data.held_out and pause < steps:
                results = outcomes(
                    model_of(trainer.network()), self.data.held_out, self.recipe, MOST_CHECKED, self.threads
                )
                label = f"Training the {name}: held-out AP {results.average_precision:.1%} at step {pause:,}"
        return model_of(trainer.network())

    def dense(self, name: str, schedule: Schedule, stream: int, progress: Progress) -> Model:
        recipe, start = self.recipe, self.start
        weights = start.fusion if start else fusion.uncalibrated()
        weights = fusion.expecting(weights, *recipe.sizes) if recipe.sizes else weights

        def model_of(network: Network) -> Model:
            proposer = Proposer(
                network, recipe.bands, recipe.ladder, ASPECT, recipe.gate, exposure=recipe.exposure
            )
            return Model(proposer, None, None, weights, recipe.settings)

        first = start.proposer.network if start and start.proposer else None
        course = DenseCourse(self.composer, recipe.bands, schedule.crops, anchor=first)
        trainer = Trainer(self.learner, course, schedule, (recipe.seed, stream), self.threads, first)
        return self._fit(name, trainer, model_of, progress)

    def mine(self, model: Model, progress: Progress) -> None:
        """From now on, some tiles are cut around what this model takes for people."""
        sources, low = self.data.training, self.recipe.heights[0]
        found = self._remembered(
            "mining", lambda: {"alarms": false_alarms(model, sources, low, self.threads, progress)}
        )
        self._compose(with_decoys(sources, found["alarms"]), self.recipe.augmentation)

    def rescorer(self, model: Model, schedule: Schedule, progress: Progress) -> Model:
        recipe, earlier = self.recipe, model.proposer
        assert earlier is not None

        def model_of(network: Network) -> Model:
            return replace(model, rescorer=Rescorer(network, recipe.window, ASPECT))

        course = RescoringCourse(self.composer, model, recipe.window, schedule.crops)
        learner = Learner(recipe.rescorer_graph, recipe.seed)
        trainer = Trainer(learner, course, schedule, (recipe.seed, 2), self.threads, earlier.network)
        return self._fit("rescorer", trainer, model_of, progress)

    def cascade(self, model: Model, settings: CascadeSettings, progress: Progress) -> Model:
        def trained() -> dict[str, Any]:
            advance = progress.stage("Training the cascade", len(settings.stages))
            rng = np.random.default_rng([self.recipe.seed, 3])
            # The cascade judges upright people, so it sees few who lean and none who are turned.
            self.composer.settings = replace(self.recipe.augmentation, turned=0, leaning=0.05, half_length=0)
            self.composer.refill(rng, self.threads)
            return train_verifier(model, self.composer, settings, rng, self.threads, advance).arrays()

        return replace(model, cascade=Cascade.from_arrays(self._remembered("cascade", trained)))


def build(
    data: Data,
    recipe: Recipe,
    threads: int,
    progress: Progress,
    *,
    start: Model | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """Without held-out pictures, the fusion's weights stay those of `start`."""
    key = run_key(recipe, start and start.fingerprint, data.fingerprint()) if checkpoint else ""
    run = Run(data, recipe, start, Checkpoint(checkpoint, key), threads)
    schedules = recipe.primer and recipe.primer.schedule, recipe.dense, recipe.rescorer
    crops = [each.steps * each.crops if each else 0 for each in schedules]
    priming, mining, dense, rescoring, verifying, calibrating = progress.split(
        crops[0], crops[1] / 25, crops[1], crops[2], 6000 * bool(recipe.cascade), crops[1] / 50
    )
    with one_thread_each():
        earlier = run.dense("primer", recipe.primer.schedule, 1, priming) if recipe.primer else start
        if earlier:
            run.mine(earlier, mining)
        model = run.dense("dense network", recipe.dense, 4, dense)
        if recipe.rescorer:
            model = run.rescorer(model, recipe.rescorer, rescoring)
        if recipe.cascade:
            model = run.cascade(model, recipe.cascade, verifying)
    if data.held_out:
        calibrating.stage("Calibrating", 1)
        model = (rescaled if start else calibrated)(model, data.held_out, recipe, threads)
    return replace(
        model, provenance={"recipe": recipe.summary(), "started_from": start and start.fingerprint}
    )
