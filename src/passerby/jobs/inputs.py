"""From what the user typed to a list of images, videos and cameras."""

import glob
import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

from passerby.errors import PasserbyError
from passerby.io.addresses import as_source, is_stream, is_webcam, public_name
from passerby.io.files import VIDEO_SUFFIXES, list_files, unique
from passerby.io.images import IMAGE_SUFFIXES, image_size, is_animation
from passerby.io.outputs import own_files

log = logging.getLogger(__name__)


class Kind(IntEnum):
    IMAGE = 1
    VIDEO = 2
    STREAM = 3  # or a webcam


@dataclass(frozen=True, slots=True, repr=False)  # no repr, since a source may hold a password
class Input:
    kind: Kind
    source: str | int
    """What to open: an absolute path, an address or a webcam's number."""
    name: str
    """What results and messages call it."""
    origin: str | int
    """What the user named: the source itself, its folder or its labels file."""
    image_id: int | str = 0
    category_id: int = 1


def list_inputs(typed: Iterable[str]) -> list[Input]:
    """Labelled images in their files' order, other images and then videos in sorted order, then streams.

    A file that several arguments lead to is listed once.
    """
    labelled: list[Input] = []
    in_labels: set[str] = set()
    files: dict[str, tuple[Kind, tuple[str, ...], Path, str]] = {}
    streams: dict[str | int, Input] = {}
    resolve = cache(os.path.realpath)

    def place(file: str | Path) -> str:
        """Links to folders are resolved. A link to a file is a picture of its own, as in a data set."""
        folder, name = os.path.split(file)
        return os.path.normcase(f"{resolve(folder)}/{name}")

    for text in dict.fromkeys(typed):
        source = as_source(text)
        if is_stream(source) or is_webcam(source):
            key = source if isinstance(source, int) else text
            name = unique(public_name(source), {stream.name for stream in streams.values()})
            streams[key] = Input(Kind.STREAM, key, name, key)
            continue
        for path in _paths_meant(text):
            if path.suffix.lower() == ".json" and not path.is_dir():
                listed = [(place(str(item.source)), item) for item in _labelled_images(path)]
                labelled += [item for where, item in listed if where not in in_labels]
                in_labels.update(where for where, _ in listed)
            else:
                for kind, file in _files_at(path):
                    files.setdefault(place(file), (kind, file.parts, file, str(path)))

    in_order = sorted(file for where, file in files.items() if where not in in_labels)
    loose = [
        Input(kind, str(file.absolute()), str(file), origin, number if kind is Kind.IMAGE else 0)
        for number, (kind, _, file, origin) in enumerate(in_order, 1)
    ]
    return [*labelled, *loose, *streams.values()]


def _paths_meant(text: str) -> list[Path]:
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises on an unknown user)
    if text and (os.path.exists(path) or _is_numbered_series(path)):  # noqa: PTH110 (and on a long name)
        return [path]
    # Windows' shells leave wildcards to the program. Brackets are not among theirs.
    if matches := glob.glob(str(path).replace("[", "[[]") if text else "", recursive=True):  # noqa: PTH207
        return sorted(map(Path, matches))
    raise PasserbyError(f"{public_name(text)}: no such file or folder")


def _is_numbered_series(path: Path) -> bool:
    """Whether it is a pattern such as frames/%06d.jpg, which is read as a video."""
    return re.search(r"%\d*d", path.name) is not None and path.parent.is_dir()


def _files_at(path: Path) -> Iterator[tuple[Kind, Path]]:
    if not path.is_dir():
        yield _kind_of(path), path
        return
    found = list_files(path, IMAGE_SUFFIXES | VIDEO_SUFFIXES)
    if not found:
        raise PasserbyError(f"{path}: no images or videos in this folder")
    # Or a rerun would search the pictures that it drew. A folder of nothing else is meant as it is.
    if 0 < len(drawn := own_files(found)) < len(found):
        log.warning(
            "%s: passed over what passerby drew itself (%d of %d files)", path, len(drawn), len(found)
        )
        found = [file for file in found if file not in drawn]
    for file in found:
        yield _kind_by_name(file), file


def _kind_of(path: Path) -> Kind:
    if not os.path.isfile(path):  # noqa: PTH113 (Path's own raises on a long name)
        return Kind.VIDEO
    if path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        return _kind_by_name(path)
    try:
        image_size(path)
    except PasserbyError:
        return Kind.VIDEO
    return Kind.VIDEO if is_animation(path) else Kind.IMAGE


def _kind_by_name(file: Path) -> Kind:
    return Kind.IMAGE if file.suffix.lower() in IMAGE_SUFFIXES and not is_animation(file) else Kind.VIDEO


def _labelled_images(path: Path) -> list[Input]:
    from passerby.labels import read_labels

    labels = read_labels(path, need_people=False)
    if not any(image.path for image in labels.images):
        which = f", such as {labels.images[0].name}" if labels.images else ""
        raise PasserbyError(f"{path}: cannot find its images{which}")
    # pycocotools scores a result only against labels of the same category.
    category = next((number for number, is_person in labels.categories.items() if is_person), 1)
    return [
        Input(
            Kind.IMAGE,
            str((image.path or path.parent / image.name).absolute()),
            image.name,
            str(path),
            image.id,
            category,
        )
        for image in labels.images
    ]
