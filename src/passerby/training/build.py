"""A recipe's stages, in order, with a checkpoint after each."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from passerby.detection.model import Model
from passerby.errors import PasserbyError
from passerby.training.calibration import calibrated
from passerby.training.networks import train_proposer, train_rescorer
from passerby.training.progress import Advance, Progress
from passerby.training.recipe import Recipe
from passerby.training.scenes import Scenes
from passerby.training.verifier import train_verifier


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
    """Each stage depends only on the model so far and its own seed, so a resumed run ends as an unbroken one."""
    # Each stage's name, its work, and about how many milliseconds one of its steps takes.
    stages: list[tuple[str, Callable[[Model, Advance], Model], int, int]] = [
        (
            "Training the proposer",
            lambda _, advance: train_proposer(scenes, recipe, start and start.proposer, advance),
            recipe.proposer.steps,
            6,
        ),
        (
            "Training the rescorer",
            lambda model, advance: train_rescorer(model, scenes, recipe, start and start.rescorer, advance),
            recipe.rescorer.steps,
            25,
        ),
    ]
    if recipe.cascade is not None:
        stages.append(
            (
                "Training the cascade",
                lambda model, advance: train_verifier(model, scenes, held_out, recipe, advance),
                len(recipe.cascade.stages),
                5000,
            )
        )
    stages.append(("Calibrating", lambda model, _: calibrated(model, held_out, recipe), 1, 5000))
    starts = [0, *accumulate(steps * cost for *_, steps, cost in stages)]

    key = _run_key(scenes, recipe, start)
    model, finished = _resumed(checkpoint, key)
    for index, (name, work, steps, cost) in list(enumerate(stages))[finished:]:
        advance = progress.stage(name, starts[index] / starts[-1], steps * cost / starts[-1], steps)
        model = work(model, advance)  # type: ignore[arg-type]
        if checkpoint:
            replace(model, provenance={"run": key, "stages": index + 1}).save(checkpoint)
    assert model is not None
    return replace(model, provenance={"recipe": repr(recipe), "started_from": start and start.fingerprint})
