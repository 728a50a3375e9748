"""Which file each input's results and annotated copy go to."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from passerby.errors import PasserbyError
from passerby.io.drawing import FILM_SUFFIXES, PICTURE_SUFFIXES
from passerby.io.files import VIDEO_SUFFIXES
from passerby.io.images import IMAGE_SUFFIXES
from passerby.jobs.inputs import Input, Kind
from passerby.labels.results import Format

_LONGEST_LABEL = 100


def result_paths(inputs: Sequence[Input], output: Path | None, format: Format) -> list[Path | None]:
    """For each input, its result file, or None for standard output.

    COCO and MOT know an image by its id alone, so each of several videos gets its own: `out-walk.json`.
    """
    if not format.keyed_by_id:
        return [output] * len(inputs)
    ids = Counter(item.image_id for item in inputs if item.kind is Kind.IMAGE)
    if shared := [image_id for image_id, count in ids.items() if count > 1]:
        raise PasserbyError(
            f"two images have the id {shared[0]}: give a labels file on its own, or write .csv or .jsonl"
        )
    if format.name == "mot" and not all(isinstance(image_id, int) for image_id in ids):
        raise PasserbyError("MOT needs image ids that are numbers: write .json, .csv or .jsonl")
    videos = [item for item in inputs if item.kind is not Kind.IMAGE]
    if len(videos) + bool(ids) == 1:
        return [output] * len(inputs)
    if output is None:
        raise PasserbyError(
            f"{format.name.upper()} results take one file a video: give -o, or use csv or jsonl"
        )
    stems = ["-".join(name.with_suffix("").parts) for name in _relative_names(videos)]
    own = iter(_distinct(output.with_stem(f"{output.stem}-{stem}") for stem in stems))
    return [output if item.kind is Kind.IMAGE else next(own) for item in inputs]


def is_annotation_folder(annotate: Path) -> bool:
    return annotate.is_dir() or annotate.suffix.lower() not in IMAGE_SUFFIXES | VIDEO_SUFFIXES


def annotation_paths(inputs: Sequence[Input], annotate: Path) -> list[Path]:
    """The file itself, for one input; or a file for each, in a folder laid out like the inputs'."""
    if is_annotation_folder(annotate):
        if annotate.exists() and not annotate.is_dir():
            raise PasserbyError(f"{annotate}: --annotate needs a folder, or the name of a picture or a video")
        names = _relative_names(inputs)
        return _distinct(
            annotate / _writable(name, item.kind) for name, item in zip(names, inputs, strict=True)
        )
    if len(inputs) > 1:
        raise PasserbyError(f"{annotate}: with {len(inputs):,} inputs, --annotate needs a folder")
    is_image = inputs[0].kind is Kind.IMAGE
    what, suffixes = ("picture", PICTURE_SUFFIXES) if is_image else ("video", FILM_SUFFIXES)
    if annotate.suffix.lower() not in suffixes:
        raise PasserbyError(
            f"{annotate}: an annotated {what}'s name must end in one of {', '.join(suffixes)}"
        )
    return [annotate]


def _relative_names(inputs: Sequence[Input]) -> list[Path]:
    """Each file's path below the folder that they all share, and a file name for each stream."""
    files = [os.path.normpath(str(item.source)) for item in inputs if item.kind is not Kind.STREAM]
    if len({Path(file).drive for file in files}) == 1:
        root = os.path.commonpath([Path(file).parent for file in files])
        names = (Path(file).relative_to(root) for file in files)
    else:
        names = (Path(*Path(file).parts[1:]) for file in files)
    return [_stream_file_name(item.name) if item.kind is Kind.STREAM else next(names) for item in inputs]


def _stream_file_name(name: str) -> Path:
    return Path(re.sub(r"[^\w.]+", "-", name.rpartition("://")[2]).strip("-.")[:_LONGEST_LABEL] + ".mp4")


def _writable(name: Path, kind: Kind) -> Path:
    kept = (".jpg", ".jpeg", ".png") if kind is Kind.IMAGE else (".mp4",)
    return name if name.suffix.lower() in kept else name.with_name(name.name + kept[0])


def _distinct(paths: Iterable[Path]) -> list[Path]:
    """The paths, with -2, -3, ... added where two would be one file, even on a disk that ignores case."""
    chosen: dict[str, Path] = {}
    for wanted in paths:
        path, count = wanted, 1
        while str(path).casefold() in chosen:
            count += 1
            path = wanted.with_stem(f"{wanted.stem}-{count}")
        chosen[str(path).casefold()] = path
    return list(chosen.values())
