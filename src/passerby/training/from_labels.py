"""A model for the user's own labelled frames."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from passerby import boxes
from passerby.arrays import Floats
from passerby.covariance import CascadeSettings
from passerby.detection import fusion
from passerby.detection.detector import DEFAULT_MIN_HEIGHT, LEAST_MIN_HEIGHT, Detector
from passerby.detection.model import Model, Settings
from passerby.errors import PasserbyError, import_extra
from passerby.evaluation import evaluate
from passerby.io.labels import Labels, held_out, read_labels
from passerby.training.augmentation import Augmentation
from passerby.training.progress import Progress, Report
from passerby.training.recipe import Recipe, Schedule
from passerby.training.scenes import Scene, Scenes

HELD_OUT = 0.15
LEAST_PEOPLE = 10
LEAST_TALL = 100, 15  # tall people to train the cascade on, and to set its thresholds with
TINY = 25  # below this typical height, a pixel's error spoils an overlap of 0.5


def _scenes(labels: Labels) -> Scenes:
    scenes = [
        Scene(image.people, image.ignored, labels.cropped and len(image.people) > 0)
        for image in labels.images
    ]
    files = [image.path for image in labels.images if image.path]
    return Scenes(
        scenes, lambda chosen: labels.pixels(labels.images[index] for index in chosen), Scenes.stamp(files)
    )


def _is_grey(scenes: Scenes) -> bool:
    some = np.unique(np.linspace(0, len(scenes.labels) - 1, 8).astype(int)).tolist()
    return all(np.ptp(pixels[::4, ::4], axis=2).mean() < 2 for pixels in scenes.read(some))


def _prior(heights: Floats) -> tuple[float, ...]:
    """Fusion weights that favour the labels' heights. With little data, the proposer counts for much."""
    sizes = fusion.sizes(heights)
    mean, variance = float(sizes.mean()), max(float(sizes.var()), 0.25**2)
    return 0.9, 0.5, 0.7, 0, mean / variance, -0.5 / variance, -2 - 0.5 * mean**2 / variance


def recipe_for(
    training: Scenes, unseen: Scenes, *, both_polarities: bool, effort: float, seed: int
) -> Recipe:
    """The window, the range of heights and the parts that these labels support."""
    people = np.vstack([training.people, unseen.people])
    heights = boxes.heights(people)
    aspect = float(np.clip(np.median(boxes.widths(people) / heights), 0.3, 1.2).round(2))
    shortest, tallest = np.quantile(heights, [0.01, 0.995]).tolist()
    high: float
    low, high = max(math.floor(0.9 * shortest), LEAST_MIN_HEIGHT + 1), max(math.ceil(1.4 * tallest), 12)
    settings = Settings(aspect=aspect, min_height=low, max_height=high)
    cropped = any(scene.cropped for scene in training.labels)
    if cropped:  # crops do not say how tall people will be
        settings, low, high = Settings(aspect=aspect), DEFAULT_MIN_HEIGHT, math.inf

    grey = _is_grey(training)
    if both_polarities and not grey:
        raise PasserbyError("both polarities are for grey, thermal images, and these are in colour")
    tall = [(boxes.heights(part.people) >= settings.verified_from).sum() for part in (training, unseen)]
    detailed = all(np.greater_equal(tall, LEAST_TALL))
    effort *= float(np.clip(math.sqrt(len(training.people) / 1000), 0.25, 1.25))
    teacher = Schedule.teacher_weight * detailed
    staged, overhead = 1000 * math.ceil(5 * min(effort, 1)), aspect >= 0.48
    augmentation = Augmentation(aspect=aspect, shortest=min(low, 28), inverted=0.5 * both_polarities)
    if grey:  # in a thermal image, brightness itself is evidence
        augmentation = replace(augmentation, colour=False, lighting=0.7, hidden=0.05)
    if overhead:  # from above, people lean every way and are foreshortened
        augmentation = replace(augmentation, rotation=0.12, stretch=0.25)
    return Recipe(
        proposer=Schedule(math.ceil(7000 * effort), 2, teacher_weight=teacher),
        rescorer=Schedule(math.ceil(3200 * effort), 2, teacher_weight=teacher),
        cascade=CascadeSettings.detector(stages=(16, 16, 32, 32, 48)) if detailed else None,
        settings=settings,
        heights=(low, high),
        augmentation=augmentation,
        # Drawn people stand upright in daylight. In thermal images real ones are easy to cut out instead.
        drawn=0 if grey or overhead else staged,
        cut_outs=staged if grey else 0,
        # Where people have few pixels, their surroundings say more than an enlargement does.
        context=1.8 if np.median(heights) < TINY and not detailed else 1,
        normalises=not grey,
        most_mistakes=math.ceil(20_000 * min(effort, 1)) + 1000,
        most_scenes=300,
        prior=Recipe.prior if cropped else _prior(heights),
        seed=seed,
    )


def _held_out_figures(model: Model, labels: Labels, recipe: Recipe) -> dict[str, Any]:
    people = np.vstack([image.people for image in labels.images])
    iou, low = 0.25 if np.median(boxes.heights(people)) < TINY else 0.5, recipe.heights[0]
    figures: dict[str, Any] = {"images": len(labels.images), "people": len(people), "iou": iou}
    for name, each in (("trained", model), ("bundled", Model.bundled())):
        detector = Detector(each, min_height=low, max_height=model.settings.max_height, threshold=0)
        result = evaluate(labels, detector, iou=iou)
        figures[name] = {"lamr": result.lamr, "average_precision": result.average_precision}
    return figures


def train(
    labels: str | os.PathLike[str] | Labels,
    *,
    classes: Sequence[str] | None = None,
    images: str | os.PathLike[str] | None = None,
    both_polarities: bool = False,
    effort: float = 1.0,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Report | None = None,
) -> Model:
    """Train a model on labelled images. `model.provenance["held_out"]` compares it with the bundled one.

    Args:
        labels: a label file or folder in any known format, or what `io.labels.read_labels` made of one.
        classes: the names of the classes that are people; by default the usual ones.
        images: where the images or the video are, if not beside the labels.
        both_polarities: learn white-hot and black-hot from thermal images of either kind.
        effort: scales the number of training steps.
        seed: the same seed and data give the same model.
        checkpoint: a file that keeps finished stages, so that a rerun resumes after them.
        progress: called with what is being done, and the share of the run that is done.
    """
    Recipe.check(effort, seed)
    if not isinstance(labels, Labels):
        labels = read_labels(labels, classes=classes, images=images)
    labels.check_images()
    if labels.people < LEAST_PEOPLE:
        raise PasserbyError(
            f"{labels.source} has {labels.people} people, and training needs {LEAST_PEOPLE} or more"
        )
    training, unseen = held_out(labels, HELD_OUT)
    scenes = _scenes(training), _scenes(unseen)
    if all(scene.cropped for scene in scenes[0].labels):
        raise PasserbyError(f"{labels.source} has cropped people but no backgrounds to train on")
    recipe = recipe_for(*scenes, both_polarities=both_polarities, effort=effort, seed=seed)

    import_extra("optax", "train", "training")
    from passerby.training.build import build

    checkpoint = None if checkpoint is None else Path(checkpoint)
    model = build(*scenes, recipe, start=Model.bundled(), checkpoint=checkpoint, progress=Progress(progress))
    data = f"{labels.source.name} ({labels.summary()})"
    figures = _held_out_figures(model, unseen, recipe)
    return replace(model, provenance=model.provenance | {"data": data, "held_out": figures})
