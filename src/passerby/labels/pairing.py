"""Which labelled image each of a detector's results is for.

Results that name their image files are paired by name, since two tools seldom number images alike.
Results from a video are paired by frame, and the rest by id.
"""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from passerby.arrays import Flags, Floats, Integers
from passerby.errors import PasserbyError
from passerby.io.files import list_files
from passerby.labels.labelled import LabelledImage, Labels
from passerby.labels.locate import IMAGE_SUFFIXES, folded, stem_of, steps_of
from passerby.labels.plausibility import whole_number
from passerby.labels.results import Results, Subject, read_results

UNLISTED = -1


class Paired(NamedTuple):
    """Detected people, each with the labelled image that it is in."""

    image: Integers
    """Its index in the labels, or UNLISTED."""
    xywh: Floats
    confidence: Floats
    searched: Flags
    """For each labelled image, False if the results show that the detector never saw it."""


def results_for(labels: Labels, path: Path, category: int | None = None) -> Paired:
    """Read a results file, or a folder that holds one for each video, named after it."""
    files = list_files(path, (".json", ".txt", ".csv", ".jsonl")) if path.is_dir() else [path]
    if not files:
        raise PasserbyError(f"{path} holds no results files")
    parts, searched = [], np.zeros(len(labels.images), bool)
    for file in files:
        results = read_results(file)
        images = np.array(_pair(labels, results.subjects, file, alone=len(files) == 1), int)
        searched[images[images != UNLISTED] if results.exhaustive else slice(None)] = True
        people = _people(labels, results, file, category)
        parts.append((images[results.subject[people]], results.xywh[people], results.confidence[people]))
    image, xywh, confidence = map(np.concatenate, zip(*parts, strict=True))
    return Paired(image, xywh, confidence, searched)


def _people(labels: Labels, results: Results, file: Path, chosen: int | None) -> Flags:
    if results.category is None or not len(results.category):
        return np.ones(len(results.xywh), bool)
    used = np.unique(results.category).tolist()
    if chosen is not None:
        people = [chosen]
    elif len(used) == 1 and (used[0] in (0, 1) or used[0] not in labels.categories):
        people = used  # a detector of one class, however it numbers it
    elif labels.categories.keys() >= set(used):
        people = [number for number, is_people in labels.categories.items() if is_people]
    else:  # COCO counts its categories from 1 and YOLO from 0, both starting with people
        theirs = [number for number, is_people in labels.categories.items() if is_people]
        people = [1] if 0 not in used and theirs in ([], [1]) else []
    if set(people).isdisjoint(used):
        listed = ", ".join(map(str, used[:10]))
        raise PasserbyError(
            f"{file} has the categories {listed}; say which of them is people with --category"
        )
    return np.isin(results.category, people)


def _pair(labels: Labels, subjects: list[Subject], file: Path, *, alone: bool) -> list[int]:
    if not subjects:
        return []
    sources = {subject.source for subject in subjects}
    several_videos = labels.numbering == "frames" and len({image.sequence for image in labels.images}) > 1
    if all(source.lower().endswith(IMAGE_SUFFIXES) for source in sources):
        images = _by_name(labels.images, subjects, file)
    elif len(sources) > 1 or several_videos or not alone or (any(sources) and labels.numbering != "ids"):
        images = _by_frame(labels, subjects, file, alone=alone)
    else:
        images = _by_id(labels, subjects)
    if alone and max(images) == UNLISTED:
        (image_id, source), image = subjects[0], labels.images[0]
        raise PasserbyError(
            f"no result in {file} is for a labelled image: "
            f"it starts with id {image_id!r}{source and f' ({source})'}, "
            f"and the labels with id {image.id!r} ({image.name})"
        )
    return images


def _by_id(labels: Labels, subjects: list[Subject]) -> list[int]:
    ids = [str(subject.id) for subject in subjects]
    index = {str(image.id): position for position, image in enumerate(labels.images)}
    if labels.numbering == "none" and not index.keys() >= set(ids):
        # The labels have no ids of their own, so the detector may have counted the files.
        counted = {str(position + 1): position for position in range(len(labels.images))}
        index = counted if counted.keys() >= set(ids) else index
    stems = {steps_of(image.name)[-1]: position for position, image in enumerate(labels.images)}
    if len(stems) < len(labels.images) or not index.keys().isdisjoint(ids):
        stems = {}
    return [index.get(key, stems.get(stem_of(folded(key)), UNLISTED)) for key in ids]


def _by_name(images: list[LabelledImage], subjects: list[Subject], file: Path) -> list[int]:
    """Pair paths by the longest tail that they share."""
    tails = defaultdict(list)
    for position, image in enumerate(images):
        paths = steps_of(image.name), steps_of(str(image.file or image.name))
        for tail in {steps[start:] for steps in paths for start in range(len(steps))}:
            tails[tail].append(position)

    paths_of_results = [steps_of(subject.source) for subject in subjects]
    shared = [
        next((steps[at:] for at in range(len(steps)) if steps[at:] in tails), ())
        for steps in paths_of_results
    ]
    # With results for train/1.jpg and test/2.jpg, and labels for test/, the first is not for test/1.jpg.
    longest: dict[int, int] = defaultdict(int)
    for steps, tail in zip(paths_of_results, shared, strict=True):
        longest[len(steps)] = max(longest[len(steps)], len(tail))

    paired: list[int] = []
    claims: dict[int, str] = {}
    for (image_id, source), steps, tail in zip(subjects, paths_of_results, shared, strict=True):
        candidates = tails.get(tail, [])
        if len(candidates) == 1 and len(tail) < longest[len(steps)] and images[candidates[0]].id != image_id:
            candidates = []
        if len(candidates) > 1:
            candidates = [
                position for position in candidates if images[position].id == image_id
            ] or candidates
        if len(candidates) > 1:
            first, second = (images[position].name for position in candidates[:2])
            raise PasserbyError(f"{file}: the results for {source} could be for {first} or for {second}")
        if candidates and claims.setdefault(candidates[0], source) != source:
            name, other = images[candidates[0]].name, claims[candidates[0]]
            raise PasserbyError(f"{file}: the labels of {name} could be for {other} or for {source}")
        paired.append(candidates[0] if candidates else UNLISTED)
    return paired


def _by_frame(labels: Labels, subjects: list[Subject], file: Path, *, alone: bool) -> list[int]:
    videos: dict[str | None, dict[int, int]] = defaultdict(dict)
    names: dict[str, str | None] = {}
    for position, image in enumerate(labels.images):
        videos[image.sequence][image.frame or 0] = position
    for sequence, frames in videos.items():
        image = labels.images[next(iter(frames.values()))]
        names[steps_of(sequence or "")[-1]] = sequence
        if image.in_video:
            names[steps_of(str(image.path))[-1]] = sequence

    sources = {subject.source: steps_of(subject.source or file.stem)[-1] for subject in subjects}
    if alone and len(sources) == len(videos) == 1:
        names = dict.fromkeys(sources.values(), next(iter(videos)))
    if alone and names.keys().isdisjoint(sources.values()):
        raise PasserbyError(
            f"cannot tell which labelled frames {file} is for: "
            f"it has results for {', '.join(list(sources.values())[:3])}, "
            f"and the labels are for {', '.join(repr(name) for name in list(names)[:3])}"
        )
    paired = []
    for image_id, source in subjects:
        frame = whole_number(str(image_id))
        frames = videos[names[sources[source]]] if sources[source] in names else {}
        # Frames saved as images may be numbered from 0, but results count from 1.
        paired.append(UNLISTED if frame is None else frames.get(frame - (0 in frames), UNLISTED))
    return paired
