"""A model for the user's own labelled frames."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from passerby import boxes
from passerby.detection.detector import DEFAULT_MIN_HEIGHT, LEAST_MIN_HEIGHT
from passerby.detection.model import Model
from passerby.detection.settings import Settings
from passerby.errors import PasserbyError
from passerby.labels import Labels, held_out, read_labels
from passerby.training import tuning
from passerby.training.data.augmentation import Augmentation
from passerby.training.data.sources import Data, Source
from passerby.training.mistakes import is_unasked
from passerby.training.progress import Progress, Report
from passerby.training.recipe import Recipe
from passerby.training.schedule import Schedule

HELD_OUT, HELD_OUT_OF_FEW, FEW = 0.15, 0.2, 50  # shares of the images
LEAST_PEOPLE = 10
SHORTER, TALLER = 0.8, 2.0  # than the labelled people; the next day will bring others


def _is_grey(source: Source) -> bool:
    some = source.subset(np.unique(np.linspace(0, len(source.images) - 1, 8).astype(int)).tolist())
    return all(np.ptp(pixels[::4, ::4], axis=2).mean() < 2 for pixels in some.labels.pixels())


def _has_background(source: Source) -> bool:
    corners = np.stack(np.meshgrid(*[np.linspace(0, 0.9, 10)] * 2), axis=-1).reshape(-1, 2)
    cells = np.hstack([corners, corners + 0.1])
    return not all(
        source.is_cut_out(image) or is_unasked(cells * (size * 2), image.ignored).all()
        for image, size in zip(source.images, source.sizes, strict=True)
    )


def _settings(labels: Labels, earlier: Settings) -> Settings:
    """The heights to search. An earlier model keeps its own, and its perspective if these people fit that."""
    if labels.cropped:  # crops do not say how tall people will be
        return earlier
    shortest, tallest = np.quantile(boxes.sizes(labels.all_people), [0.01, 0.995]).tolist()
    low, high = (
        max(math.floor(SHORTER * shortest), LEAST_MIN_HEIGHT + 1),
        max(math.ceil(TALLER * tallest), 12),
    )
    perspective = earlier.perspective
    if perspective:
        heights = (size[1] for size in Source(labels).sizes)
        fitting = np.concatenate([*map(perspective.fits, (image.people for image in labels.images), heights)])
        perspective = perspective if fitting.mean() > 0.98 else None
    return replace(
        earlier,
        min_height=min(low, earlier.min_height or low),
        max_height=max(high, earlier.max_height or high),
        perspective=perspective,
    )


def _sizes(labels: Labels) -> tuple[float, float]:
    """The usual size and its spread, made generous, and the more so the fewer people there are."""
    logs = np.log(boxes.sizes(labels.all_people))
    return math.exp(logs.mean()), float(1.5 * logs.std() + 0.1) * math.sqrt(1 + 100 / len(logs))


def _recipe(source: Source, start: Model, settings: Settings, both_polarities: bool, effort: float) -> Recipe:
    low, high = settings.min_height or DEFAULT_MIN_HEIGHT, settings.max_height or math.inf
    if both_polarities and not _is_grey(source):
        raise PasserbyError("both polarities are for grey, thermal images, and these are in colour")
    augmentation = replace(
        Augmentation.for_one_camera(source.labels.all_people, low), inverted=0.5 * both_polarities
    )
    # Pictures that do not fit in memory take turns there.
    rounds = min(math.ceil(3 * np.prod(source.sizes, axis=1).sum() / Recipe.memory), 8)
    return Recipe.after(
        start,
        dense=Schedule.fine_tuning(source.labels.people, effort, rounds),
        augmentation=augmentation,
        settings=settings,
        heights=(low, high),
        sizes=None if source.labels.cropped else _sizes(source.labels),
    )


def train(
    labels: str | os.PathLike[str] | Labels,
    *,
    model: tuning.Start = None,
    classes: Sequence[str] | None = None,
    images: str | os.PathLike[str] | None = None,
    both_polarities: bool = False,
    effort: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Report | None = None,
) -> Model:
    """Train a model on labelled images. Its `provenance["verdict"]` says whether that helped.

    If the new model is worse on the held-out images, the one that it started from is returned instead.

    Args:
        labels: a label file or folder in any known format, or what `io.labels.read_labels` made of one.
        model: a `Model` or the path of one to continue from; by default the bundled model.
        classes: the names of the classes that are people; by default the usual ones.
        images: where the images or the video are, if not beside the labels.
        both_polarities: learn white-hot and black-hot from thermal images of either kind.
        effort: scales the number of training steps.
        seed: the same seed and data give the same model.
        threads: by default one for each core. The model does not depend on it.
        checkpoint: a file that keeps the run's state, so that a rerun resumes from it.
        progress: called with what is being done, and the share of the run that is done.
    """
    preparing, learning, judging = Progress(progress).split(2, 94, 4)
    preparing.stage("Reading", 1)
    start, threads = tuning.checked(model, effort, seed, threads)
    if not isinstance(labels, Labels):
        labels = read_labels(labels, classes=classes, images=images)
    labels.check_images()
    if labels.people < LEAST_PEOPLE:
        raise PasserbyError(
            f"{labels.source} has {labels.people} people, and training needs {LEAST_PEOPLE} or more"
        )
    training, unseen = map(
        Source, held_out(labels, HELD_OUT if len(labels.images) > FEW else HELD_OUT_OF_FEW)
    )
    if not _has_background(training):
        raise PasserbyError(
            f"{labels.source} has no background to train on: only cropped people, or regions to ignore"
        )
    recipe = replace(
        _recipe(training, start, _settings(labels, start.settings), both_polarities, effort), seed=seed
    )

    from passerby.training.build import build

    checkpoint = None if checkpoint is None else Path(checkpoint)
    trained = build(Data([training], [unseen]), recipe, threads, learning, start=start, checkpoint=checkpoint)
    judging.stage("Comparing", 1)
    score = tuning.scorer(recipe.heights, tuning.overlap_for(labels), threads)
    trained, new, old = tuning.leanest(trained, start, unseen.labels, score)
    return tuning.judged(trained, start, new, old, f"{labels.source.name} ({labels.summary()})")
