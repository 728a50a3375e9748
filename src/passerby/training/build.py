"""A recipe's stages, in order, with a checkpoint after each."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from passerby.detection.model import Model
from passerby.errors import PasserbyError
from passerby.training.calibration import calibrated
from passerby.training.networks import train_proposer, train_rescorer
from passerby.training.progress import Advance, Progress
from passerby.training.recipe import Recipe
from passerby.training.scenes import Scenes
from passerby.training.verifier import train_verifier


class _Stage(NamedTuple):
    name: str
    work: Callable[[Any, Advance], Model]  # from the model so far, which is None for the first
    steps: int
    seconds: float  # roughly, for the time left


def _stages(scenes: Scenes, held_out: Scenes, recipe: Recipe, start: Model | None) -> list[_Stage]:
    def proposer(_: None, advance: Advance) -> Model:
        return train_proposer(scenes, recipe, start.proposer if start else None, advance)

    def rescorer(model: Model, advance: Advance) -> Model:
        return train_rescorer(model, scenes, recipe, start.rescorer if start else None, advance)

    def cascade(model: Model, advance: Advance) -> Model:
        return train_verifier(model, scenes, held_out, recipe, advance)

    return [
        _Stage("Training the proposer", proposer, recipe.proposer.steps, 0.009 * recipe.proposer.steps),
        _Stage("Training the rescorer", rescorer, recipe.rescorer.steps, 0.03 * recipe.rescorer.steps),
        *(
            [_Stage("Training the cascade", cascade, len(recipe.cascade.stages), 40)]
            if recipe.cascade
            else []
        ),
        _Stage("Calibrating", lambda model, _: calibrated(model, held_out, recipe), 1, 8),
    ]


def _run_key(scenes: Scenes, recipe: Recipe, start: Model | None) -> str:
    """Equal only for runs that would give the same model."""
    digest = hashlib.sha256(repr((recipe, start and start.fingerprint, scenes.origin)).encode())
    for scene in scenes.labels:
        digest.update(scene.people.tobytes() + b"/" + scene.ignored.tobytes())
    return digest.hexdigest()


def _resumed(checkpoint: Path | None, key: str) -> tuple[Model | None, int]:
    try:
        model = Model.load(checkpoint) if checkpoint else None
    except PasserbyError:
        model = None
    return (model, model.provenance["stages"]) if model and model.provenance.get("run") == key else (None, 0)


def build(
    scenes: Scenes,
    held_out: Scenes,
    recipe: Recipe,
    *,
    start: Model | None = None,
    checkpoint: Path | None = None,
    progress: Progress,
) -> Model:
    """A stage depends only on the model so far and its own seed, so a resumed run ends as an unbroken one."""
    stages, key = _stages(scenes, held_out, recipe, start), _run_key(scenes, recipe, start)
    starts = [0, *accumulate(stage.seconds for stage in stages)]
    model, finished = _resumed(checkpoint, key)
    for index, stage in list(enumerate(stages))[finished:]:
        advance = progress.stage(
            stage.name, starts[index] / starts[-1], stage.seconds / starts[-1], stage.steps
        )
        model = stage.work(model, advance)
        if checkpoint:
            replace(model, provenance={"run": key, "stages": index + 1}).save(checkpoint)
    assert model is not None
    return replace(model, provenance={"recipe": repr(recipe), "started_from": start and start.fingerprint})
