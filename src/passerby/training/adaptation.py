"""A model for one fixed camera, from its footage alone.

Here the two papers meet. People whom the covariance cascade is sure of, near the camera, are F-DML's
high-resolution examples; shrunk, they are its low-resolution ones. The scenery gives the negatives.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from passerby.detection.detector import Detector
from passerby.detection.model import Model, Perspective
from passerby.errors import PasserbyError, import_extra
from passerby.io.addresses import is_stream, is_webcam, public_name
from passerby.io.video import count_frames, read_frames
from passerby.training import footage
from passerby.training.progress import Advance, Progress, Report
from passerby.training.recipe import Recipe, Schedule
from passerby.training.scenes import Scenes

LIVE_FRAMES = 3000  # watched of a source that never ends
LEAST_PEOPLE, LEAST_FRAMES = 50, 20


def _counted(items: Iterable[Any], advance: Advance) -> Iterator[Any]:
    for item in items:
        yield item
        advance(1)


def _watched(video: Any, frames: int | None, folder: Path, stages: Progress) -> list[Path]:
    live = is_stream(video) or is_webcam(video)
    frames = frames or (LIVE_FRAMES if live else None)
    advance = stages.stage("Watching", 0, 0.05, frames or count_frames(video) or LIVE_FRAMES)
    with closing(read_frames(video)) as source:
        return footage.sampled(_counted(islice(source, frames), advance), folder)


def _studied(model: Model, files: list[Path], stages: Progress) -> tuple[Scenes, Perspective | None, float]:
    """The frames with labels of the model's making, their perspective, and the least height searched."""
    references = footage.scenery(files)
    rows, columns = references[0].shape[:2]
    low = Detector(model).height_range(rows)[0]
    advance = stages.stage("Finding people", 0.05, 0.1, len(files))
    sightings = [footage.sighted(model, np.load(path), references, low) for path in _counted(files, advance)]
    perspective = footage.fitted_perspective(np.vstack([each.moving for each in sightings]), rows, columns)
    return footage.labelled(files, sightings, perspective, rows), perspective, low


def _recipe(start: Model, low: float, effort: float, seed: int) -> Recipe:
    """A short, gentle course, with drawn people to keep the model from learning these few by heart."""
    return Recipe(
        proposer=Schedule(math.ceil(2500 * effort), 1, learning_rate=0.005),
        rescorer=Schedule(math.ceil(1500 * effort), 1, learning_rate=0.002),
        settings=start.settings,
        heights=(low, math.inf),
        drawn=1000 * math.ceil(6 * min(effort, 1)),
        most_mistakes=math.ceil(12_000 * min(effort, 1)) + 1000,
        most_scenes=math.ceil(100 * min(effort, 1)) + 10,
        seed=seed,
    )


def adapt(
    video: Any,
    *,
    frames: int | None = None,
    effort: float = 1.0,
    seed: int = 0,
    progress: Report | None = None,
) -> Model:
    """Adapt the bundled model to a fixed camera, without labels.

    Args:
        video: a file, a stream's address or a webcam's number.
        frames: watch only so many; by default all of a file, and 3,000 of a live source.
        effort, seed, progress: as for `train`.

    Raises `PasserbyError` when the footage shows too few people clearly.
    """
    Recipe.check(effort, seed)
    if frames is not None and frames < 1:
        raise PasserbyError(f"the number of frames must be 1 or more, not {frames}")
    import_extra("optax", "train", "adapting")
    from passerby.training.networks import train_proposer, train_rescorer

    start, name, stages = Model.bundled(), public_name(video), Progress(progress)
    with TemporaryDirectory(prefix="passerby-") as folder:
        files = _watched(video, frames, Path(folder), stages)
        scenes, perspective, low = _studied(start, files, stages)
        people, peopled = len(scenes.people), len(scenes.where(lambda scene: len(scene.people) > 0))
        if people < LEAST_PEOPLE or peopled < LEAST_FRAMES:
            raise PasserbyError(
                f"{name} shows too little to learn from: {people} clear views of moving people of "
                f"{start.settings.verified_from:g} px or more, in {peopled} frames, where {LEAST_PEOPLE} in "
                f"{LEAST_FRAMES} are needed; give longer footage from a fixed camera, or use train"
            )
        recipe = _recipe(start, low, effort, seed)
        advance = stages.stage("Training the proposer", 0.15, 0.3, recipe.proposer.steps)
        model = replace(train_proposer(scenes, recipe, start.proposer, advance), fusion=start.fusion)
        advance = stages.stage("Training the rescorer", 0.45, 0.55, recipe.rescorer.steps)
        model = train_rescorer(model, scenes, recipe, start.rescorer, advance)
    data = f"{Path(name).name}: {people} model-labelled views of people in {peopled} frames"
    provenance = {"data": data, "recipe": repr(recipe), "started_from": start.fingerprint}
    # The scenery now scores far below the bundled gate, and its people above, so the gate can rise.
    settings = replace(start.settings, gate=start.settings.gate + 0.5, perspective=perspective)
    return replace(model, cascade=start.cascade, settings=settings, provenance=provenance)
