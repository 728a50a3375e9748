"""YOLO: one text file an image, in fractions of its size, and the data.yaml that lists them."""

import math
import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Annotated

import msgspec
import numpy as np
import yaml

from passerby.errors import PasserbyError
from passerby.io.files import list_files
from passerby.io.images import image_size, list_images
from passerby.labels.classes import Role
from passerby.labels.collector import Collector, Entry
from passerby.labels.locate import Locator, is_label_name
from passerby.labels.parsing import numbers, reading, rows_of, text_of
from passerby.labels.parts import part_named
from passerby.labels.plausibility import whole_number
from passerby.labels.yolo_rows import boxes_of

NAME_LISTS = (
    "data.yaml",
    "data.yml",
    "dataset.yaml",
    "obj.names",
    "classes.names",
    "classes.txt",
    "labels.txt",
)

Count = Annotated[int, msgspec.Meta(ge=1)]


class Settings(msgspec.Struct):
    """What matters in a data.yaml."""

    path: str = ""
    train: str | list[str] = ""
    val: str | list[str] = ""
    test: str | list[str] = ""
    names: str | list[str] | dict[str, str] = ""
    kpt_shape: tuple[Count, Count] | None = None

    def names_by_number(self) -> dict[int, str]:
        if not isinstance(self.names, dict):
            listed = self.names.splitlines() if isinstance(self.names, str) else self.names
            return {number: name.strip() for number, name in enumerate(listed)}
        numbered = {whole_number(key): name.strip() for key, name in self.names.items()}
        return {number: name for number, name in numbered.items() if number is not None}


def read(files: list[Path], into: Collector) -> None:
    images = [into.add_image_of(file) for file in files]
    if missing := [
        file for file, image in zip(files, images, strict=True) if into.entries[image].path is None
    ]:
        others = f" and {len(missing) - 1:,} more" if len(missing) > 1 else ""
        raise PasserbyError(
            f"cannot find the image of {missing[0]}{others}, "
            "and YOLO boxes are fractions of its size; give the folder of images with --images"
        )
    _add_boxes(into, dict(zip(images, files, strict=True)), _settings_near(files[0]))


def read_dataset(file: Path, into: Collector, splits: Sequence[str]) -> str:
    """Read the first of `splits` that a data.yaml lists, and return its name."""
    settings = _settings_of(file)
    split = next((split for split in splits if getattr(settings, split)), None)
    if split is None:
        raise PasserbyError(f"{file} has no '{splits[0]}' entry to say where the images are")
    listed = getattr(settings, split)
    entries = [listed] if isinstance(listed, str) else listed
    folder = file.absolute().parent
    roots = [folder / settings.path.replace("\\", "/"), folder]
    pairs = dict(pair for entry in entries for pair in _pairs(file, entry, roots, into.locator).items())
    labelled = {}
    for path, labels in pairs.items():
        name = path.relative_to(folder) if path.is_relative_to(folder) else path
        image = into.add_image(Entry(name.as_posix(), path))
        if labels:  # an image without a label file is a background
            labelled[image] = labels
    _add_boxes(into, labelled, settings)
    return split


def is_dataset(file: Path) -> bool:
    """Whether a YAML file describes a data set, unlike the settings of a run that often lie beside it."""
    try:
        keys = _entries_of(file).keys()
    except PasserbyError:
        return file.stem.lower() in ("data", "dataset")  # so that its fault is reported
    return bool(keys & {"train", "val", "test"} and keys & {"names", "nc"})


def _entries_of(file: Path) -> dict[str, object]:
    try:
        with reading(file):
            # Every value stays text, so that a class called "no" or "007" keeps its name.
            content = yaml.load(text_of(file), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise PasserbyError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from error
    pairs = content.items() if isinstance(content, dict) else []
    return {part_named(key) or key.lower(): value for key, value in pairs if value not in ("", "null", "~")}


def _settings_of(file: Path) -> Settings:
    with reading(file):
        return msgspec.convert(_entries_of(file), Settings, strict=False)


def _settings_near(file: Path) -> Settings:
    for folder in file.absolute().parents[:3]:
        for listing in [*(folder / name for name in NAME_LISTS), *sorted(folder.glob("*.names"))]:
            if listing.is_file() and listing != file.absolute():
                is_yaml = listing.suffix in (".yaml", ".yml")
                return _settings_of(listing) if is_yaml else Settings(names=text_of(listing).strip())
    return Settings()


def _found(stated: str, roots: list[Path]) -> Path | None:
    """A path from another machine, or Roboflow's "../train/images", is right only in its tail."""
    stated = stated.strip().replace("\\", "/")
    steps = [step for step in stated.split("/") if step not in ("", ".", "..")]
    # The last step alone would take valid/images for images, unless the rest is plainly another machine's.
    starts = range(len(steps) if PureWindowsPath(stated).root else max(1, len(steps) - 1))
    tails = [stated, *("/".join(steps[start:]) for start in starts)]
    places = (root / tail for tail in tails for root in roots)
    return next(filter(os.path.exists, places), None)  # Path.exists raises on a name that is too long


def _mirrored(path: Path) -> Path:
    """Labels lie where the images do, but for the last folder called "images"."""
    depths = [depth for depth, part in enumerate(path.parts) if part.lower() == "images"]
    return Path(*path.parts[: depths[-1]], "labels", *path.parts[depths[-1] + 1 :]) if depths else path


def _labels_of(image: Path, locator: Locator) -> Path | None:
    beside = image.parent
    return locator.text_file(image.stem, _mirrored(beside)) or locator.text_file(image.stem, beside)


def _pairs(file: Path, entry: str, roots: list[Path], locator: Locator) -> dict[Path, Path | None]:
    """The label file of each image that one entry of a data.yaml names: a folder, or a list of images."""
    roots = [locator.given.absolute(), *roots] if locator.given else roots
    place, pairs = _found(entry, roots), {}
    if place and place.is_file():
        for line in filter(str.strip, text_of(place).splitlines()):
            if (image := _found(line, [place.parent, *roots])) is None:
                raise PasserbyError(
                    f"{place}: cannot find the image {line.strip()}; give its folder with --images"
                )
            pairs[image] = _labels_of(image, locator)
        return pairs

    pairs = {image: _labels_of(image, locator) for image in (list_images(place) if place else [])}
    claimed = set(pairs.values())
    label_folders = [_mirrored(place) if place else None, _found(str(_mirrored(Path(entry))), roots)]
    label_folder = next((folder for folder in label_folders if folder and folder.is_dir()), None)
    for labels in list_files(label_folder, (".txt",)) if label_folder else []:
        if labels not in claimed and is_label_name(labels):
            if (image := locator.image(labels.stem, labels.parent)) is None:
                raise PasserbyError(
                    f"cannot find the image of {labels}; give the folder of images with --images"
                )
            pairs[image.absolute()] = labels
    if not pairs:
        raise PasserbyError(
            f"{file}: cannot find any images in {entry}; give the data set's folder with --images"
        )
    return pairs


def _add_boxes(into: Collector, files: dict[int, Path], settings: Settings) -> None:
    names = settings.names_by_number()
    for number, name in names.items():
        into.classes.role(name, number)

    images, sizes, places, classes, rows = [], [], [], [], []
    for image, file in files.items():
        entry = into.entries[image]
        for where, fields in rows_of(file):
            kind, *row = numbers(fields, max(5, len(fields)), where)
            if not kind.is_integer():
                raise PasserbyError(f"{where}: expected a class number, found {fields[0]}")
            images.append(image)
            sizes.append(entry.size or image_size(entry.path or entry.name))  # raises why it cannot be read
            places.append(where)
            classes.append(int(kind))
            rows.append(row)
    table = boxes_of(rows, places, math.prod(settings.kpt_shape) if settings.kpt_shape else None)
    lone = {classes[0]: Role.PERSON} if not names and len(set(classes)) == 1 else {}
    xyxy = table[:, :4] * np.tile(np.reshape(sizes, (-1, 2)), 2)
    roles = into.classes.roles(np.array(classes, float), names, lone)
    into.add_detections(np.array(images, int), roles, xyxy, table[:, 4])
