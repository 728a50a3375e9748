"""A model for one fixed camera, from its footage alone."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from passerby.arrays import Pixels
from passerby.detection.detector import Detector
from passerby.detection.model import Model
from passerby.detection.perspective import Perspective
from passerby.detections import Frame
from passerby.errors import PasserbyError
from passerby.evaluation.differences import write_differences
from passerby.evaluation.verdict import Verdict
from passerby.io.addresses import as_source, is_stream, is_webcam, public_name
from passerby.io.video import count_frames, read_frames
from passerby.io.view import AS_STORED, View
from passerby.labels import LabelledImage, Labels, held_out
from passerby.training import footage, labelling, tuning
from passerby.training.data.augmentation import Augmentation
from passerby.training.data.sources import Data, Source
from passerby.training.progress import Progress, Report
from passerby.training.recipe import Recipe
from passerby.training.schedule import Schedule
from passerby.training.teachers import OtherTeacher, OwnTeacher, Teacher

LIVE_FRAMES = 3000  # watched of a source that never ends
LEAST_PEOPLE, LEAST_FRAMES = 30, 20
HELD_OUT, MOST_SHOWN = 0.2, 100  # a share of the frames; and how many the page compares
NEAR_COPIES = 5  # so many neighbouring views of a person teach about as much as one
FRAMES_A_PERCENT = 700  # watching so many takes about a hundredth as long as the rest
TEACHERS_OVERLAP = 0.4  # the most that is asked of a box, since the teacher's own are a little off


def _watched(video: Any, frames: int | None, view: View, advance: Callable[[int], None]) -> Iterator[Frame]:
    with closing(read_frames(video, view=view)) as source:
        for done, frame in enumerate(islice(source, frames), 1):
            yield frame
            advance(done)


def _require_people(labels: Labels, name: str) -> int:
    peopled = sum(len(image.people) > 0 for image in labels.images)
    if labels.people < LEAST_PEOPLE or peopled < LEAST_FRAMES:
        raise PasserbyError(
            f"{name} shows too little to learn from: {labels.people} clear views of moving people, in "
            f"{peopled} frames, where {LEAST_PEOPLE} in {LEAST_FRAMES} are needed; give longer footage "
            "from a camera that does not move, or label some frames and use train"
        )
    return peopled


def _in_perspective(labels: Labels) -> tuple[Labels, Perspective | None]:
    """A box of the wrong size for its row is most often two people, or half of one, so it is ignored."""
    columns, rows = Source(labels).sizes[0]
    perspective = Perspective.fitted(labels.all_people, rows, columns)

    def sifted(image: LabelledImage) -> LabelledImage:
        fits = perspective.fits(image.people, rows) if perspective else np.ones(len(image.people), bool)
        return replace(
            image, people=image.people[fits], ignored=np.vstack([image.ignored, image.people[~fits]])
        )

    return labels.subset(map(sifted, labels.images)), perspective


def adapt(
    video: Any,
    *,
    model: tuning.Start = None,
    teacher: Callable[[Pixels], Any] | None = None,
    frames: int | None = None,
    view: View = AS_STORED,
    report: str | os.PathLike[str] | None = None,
    effort: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    progress: Report | None = None,
) -> Model:
    """Adapt a model to a fixed camera, without labels. Its `provenance["verdict"]` says whether that helped.

    If the new model agrees less with the teacher, on held-out frames, the old one is returned instead.

    Args:
        video: a file, a stream's address or a webcam's number.
        teacher: a function from an RGB array to `Detections`, ours or supervision's. By default the model
            itself, at more scales, mirrored and turned.
        frames: watch only so many; by default all of a file, and 3,000 of a live source.
        view: how to turn or widen the frames, as for `read_frames`.
        report: an HTML file to write, of the places where the two models differ.
        model, effort, seed, threads, progress: as for `train`.

    Raises `PasserbyError` when the footage shows too few people clearly.
    """
    if frames is not None and frames < 1:
        raise PasserbyError(f"the number of frames must be 1 or more, not {frames}")
    if teacher is not None and not callable(teacher):
        raise PasserbyError(
            f"the teacher must be a function, such as detector.detect, not {type(teacher).__name__}"
        )
    Progress(progress).stage("Starting", 1)
    start, threads = tuning.checked(model, effort, seed, threads)
    from passerby.training.build import build

    video, name = as_source(video), public_name(video)
    frames = frames or (LIVE_FRAMES if is_stream(video) or is_webcam(video) else None)
    length = frames or count_frames(video) or LIVE_FRAMES
    shares = length / FRAMES_A_PERCENT, 30, 60 * effort, 10
    watching, teaching, learning, judging = Progress(progress).split(*shares)
    with TemporaryDirectory(prefix="passerby-") as folder:
        watched = _watched(video, frames, view, watching.stage("Watching", length))
        runs = footage.sampled(watched, Path(folder), np.random.default_rng(seed))
        low = Detector(start).height_range(Source(Labels(runs[0].images)).sizes[0][1], video=True)[0]
        own: Teacher = OwnTeacher(start, low) if teacher is None else OtherTeacher(teacher)
        advance = teaching.stage("Finding people", sum(len(run.images) for run in runs))
        # Another's function may not bear being called from two threads.
        labels = Labels(labelling.labelled(runs, own, low, 1 if teacher else threads, advance), Path(name))
        peopled = _require_people(labels, name)

        labels, perspective = _in_perspective(labels)
        training, unseen = held_out(labels, HELD_OUT)
        recipe = Recipe.after(
            start,
            dense=Schedule.fine_tuning(labels.people // NEAR_COPIES, effort),
            augmentation=Augmentation.for_one_camera(labels.all_people, low),
            settings=replace(start.settings, perspective=perspective),
            heights=(low, math.inf),
            seed=seed,
        )
        adapted = build(Data([Source(training)]), recipe, threads, learning, start=start)
        judging.stage("Comparing", 1)
        scored = tuning.scorer(recipe.heights, min(tuning.overlap_for(labels), TEACHERS_OVERLAP), threads)
        adapted, new, old = tuning.leanest(adapted, start, unseen, scored)
        if report:
            shown = labels.subset(labels.images[:: len(labels.images) // MOST_SHOWN + 1])
            verdict = Verdict.of(new, old).told("The new model", "the old one")
            write_differences(scored(adapted, shown), scored(start, shown), name, verdict, report)
    data = f"{Path(name).name}: {labels.people} model-labelled views of people in {peopled} frames"
    return tuning.judged(adapted, start, new, old, data)
