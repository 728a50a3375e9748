"""Folders of cropped people and of backgrounds."""

from pathlib import Path

from passerby.errors import PasserbyError
from passerby.io.images import image_size
from passerby.labels.classes import PEOPLE, Role, normalised
from passerby.labels.collector import Collector, Entry
from passerby.labels.labelled import Size

POSITIVE = PEOPLE | {"pos", "positive", "positives", "ped", "peds", "ped examples"}
NEGATIVE = {"neg", "negative", "negatives", "background", "backgrounds", "bg", "empty", "other", "others"}
NEGATIONS = {"no", "non", "not"}

# Published windows have a margin around the person, whose height is given here. Any other crop is tight.
INRIA_HEIGHTS = {(96, 160): 96, (70, 134): 96, (64, 128): 96}
DAIMLER_HEIGHTS = {(18, 36): 32}
ASPECT = 0.41


def kind_of(image: Path, into: Collector) -> tuple[str, bool] | None:
    """The nearest folder whose name says what an image shows, and whether that is a person."""
    for folder in reversed(image.relative_to(into.source).parts[:-1]):
        name = normalised(folder)
        if name in into.classes.chosen:
            return folder, True
        if name in NEGATIVE or NEGATIONS & set(name.split()) or name.removeprefix("non") in POSITIVE - {name}:
            return folder, False
        if name in POSITIVE:
            return folder, True
    return None


def read(images: list[Path], into: Collector) -> None:
    into.cropped = True
    kinds = {image: kind for image in images if (kind := kind_of(image, into))}
    if all(is_person for _, is_person in kinds.values()):
        raise PasserbyError(f"{into.source} has cropped people but no folder of backgrounds, such as neg/")
    for image, (folder, is_person) in kinds.items():
        size = image_size(image) if is_person else None
        index = into.add_image(Entry(image.relative_to(into.source).as_posix(), image, size))
        if size:
            into.add_box(index, into.classes.role(folder, usual=Role.PERSON), _person_in(size, folder))


def _person_in(size: Size, folder: str) -> tuple[float, float, float, float]:
    width, height = size
    framed = (DAIMLER_HEIGHTS if folder == "ped_examples" else INRIA_HEIGHTS).get(size)
    if framed is None:
        return 0, 0, width, height
    left, top = (width - ASPECT * framed) / 2, (height - framed) / 2
    return left, top, width - left, height - top
