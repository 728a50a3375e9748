"""From what the user typed to a list of images, videos and cameras."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from passerby.errors import PasserbyError
from passerby.io.addresses import as_source, is_stream, is_webcam, public_name
from passerby.io.files import list_files
from passerby.io.images import IMAGE_SUFFIXES, image_size

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".3gp", ".ogv", ".mxf"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".dav", ".h264", ".264", ".h265", ".265", ".hevc"),
    *(".mjpg", ".mjpeg", ".y4m"),
}
ANNOTATIONS_MARKER = ".passerby-annotations"  # in a folder of our own pictures, which a rerun must not search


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
    image_id: int | str = 0
    category_id: int = 1


def list_inputs(typed: Iterable[str]) -> list[Input]:
    """Labelled images in their files' order, other images and then videos in sorted order, then streams."""
    labelled: list[Input] = []
    files: dict[str, tuple[Kind, Path]] = {}
    streams: dict[str | int, Input] = {}
    for text in dict.fromkeys(typed):
        source = as_source(text)
        if is_stream(source) or is_webcam(source):
            key = source if isinstance(source, int) else text
            name = unique(public_name(source), {stream.name for stream in streams.values()})
            streams[key] = Input(Kind.STREAM, key, name)
            continue
        path = Path(text).expanduser()
        if not text or not (path.exists() or _is_numbered_series(path)):
            raise PasserbyError(f"{public_name(text)}: no such file or folder")
        if path.suffix.lower() == ".json" and not path.is_dir():
            labelled += _labelled_images(path)
        else:
            for kind, file in _files_at(path):
                files.setdefault(os.path.abspath(file), (kind, file))  # noqa: PTH100 (no links resolved)

    in_order = sorted((kind, file.parts, file) for kind, file in files.values())
    loose = [
        Input(kind, str(file.absolute()), str(file), number if kind is Kind.IMAGE else 0)
        for number, (kind, _, file) in enumerate(in_order, 1)
    ]
    return [*labelled, *loose, *streams.values()]


def unique(name: str, taken: set[str]) -> str:
    """The name, with -2, -3, ... after it if it is taken."""
    candidates = (name if count == 1 else f"{name}-{count}" for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def _is_numbered_series(path: Path) -> bool:
    """Whether it is a pattern such as frames/%06d.jpg, which FFmpeg reads as a video."""
    return re.search(r"%\d*d", path.name) is not None and path.parent.is_dir()


def _files_at(path: Path) -> Iterator[tuple[Kind, Path]]:
    if not path.is_dir():
        yield _kind_of(path), path
        return
    found = list_files(path, IMAGE_SUFFIXES | VIDEO_SUFFIXES, unless=ANNOTATIONS_MARKER)
    if not found:
        raise PasserbyError(f"{path}: no images or videos in this folder")
    for file in found:
        yield Kind.IMAGE if file.suffix.lower() in IMAGE_SUFFIXES else Kind.VIDEO, file


def _kind_of(path: Path) -> Kind:
    if path.suffix.lower() in VIDEO_SUFFIXES or not path.is_file():
        return Kind.VIDEO
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        try:
            image_size(path)
        except PasserbyError:
            return Kind.VIDEO
    return Kind.IMAGE


def _labelled_images(path: Path) -> list[Input]:
    from passerby.io.labels import read_labels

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
            image.id,
            category,
        )
        for image in labels.images
    ]
