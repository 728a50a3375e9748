"""Another detector's COCO results, as labels."""

from pathlib import Path

import numpy as np

from passerby import boxes
from passerby.errors import PasserbyError
from passerby.io.images import list_images
from passerby.labels.classes import Role
from passerby.labels.collector import Collector, Entry
from passerby.labels.frames import Footage, add_frames, labelled_frames
from passerby.labels.locate import IMAGE_SUFFIXES, stem_of
from passerby.labels.plausibility import MAX_FRAME
from passerby.labels.results import Results, Subject, read_results


def read(files: list[Path], into: Collector) -> None:
    for file in files:
        results = read_results(file)
        if not results.subjects:
            continue
        images = _add_images(file, results, into)[results.subject]
        category = np.ones(len(images), int) if results.category is None else results.category
        # COCO counts its categories from 1 and YOLO from 0, both starting with people.
        roles = into.classes.roles(category, {}, {0 if (category == 0).any() else 1: Role.PERSON})
        into.add_detections(images, roles, boxes.from_xywh(results.xywh), results.confidence)


def _add_images(file: Path, results: Results, into: Collector) -> np.ndarray:
    """Returns the collector's index for each subject."""
    subjects, folder = results.subjects, file.absolute().parent
    sources = {subject.source for subject in subjects}
    if all(source.lower().endswith(IMAGE_SUFFIXES) for source in sources):
        entries = [Entry(name, _named(name, folder, into), id=key) for key, name in subjects]
    elif len(sources) > 1:
        raise PasserbyError(f"{file} mixes several videos, or videos and images; give the results of one")
    else:
        pictures = [] if any(sources) else _pictures(folder, into)
        if (
            not pictures
            and all(isinstance(key, int) and abs(key) <= MAX_FRAME for key, _ in subjects)
            and (any(sources) or into.locator.videos(folder))
        ):
            frames, name = np.array([key for key, _ in subjects]), stem_of(Path(*sources).name) or file.stem
            stated = Path(*sources)
            home = stated.absolute().parent if any(sources) and stated.is_file() else folder
            return add_frames(
                into, Footage(file, name, home), labelled_frames(file, frames), boxes.from_xywh(results.xywh)
            ).images(frames)
        entries = _by_id(subjects, pictures)
    return np.array([into.add_image(entry) for entry in entries])


def _named(name: str, folder: Path, into: Collector) -> Path | None:
    """A detector writes paths from the folder that it ran in, which is often the current one."""
    return into.locator.image(name, folder) or into.locator.image(name, Path())


def _pictures(folder: Path, into: Collector) -> list[Path]:
    if into.locator.given:
        return list_images(into.locator.given) if into.locator.given.is_dir() else []
    return into.locator.images_in(folder / "images") or into.locator.images_in(folder)


def _by_id(subjects: list[Subject], pictures: list[Path]) -> list[Entry]:
    """An id is a file's stem or the number in it, or else its place in sorted order, from 1."""
    ids = [subject.id for subject in subjects]
    by_stem: dict[int | str, Path] = {path.stem: path for path in pictures}
    by_stem |= {int(path.stem): path for path in pictures if path.stem.isdecimal()}
    by_place: dict[int | str, Path] = dict(enumerate(pictures, 1))
    counted = by_place.keys() >= set(ids) and not by_stem.keys() >= set(ids)
    paths = [(by_place if counted else by_stem).get(key) for key in ids]
    return [
        Entry(path.name if path else f"with id {key}", path, id=key)
        for key, path in zip(ids, paths, strict=True)
    ]
