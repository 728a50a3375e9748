"""YOLO: one text file an image, with rows of class and then a box or a polygon in fractions of the image."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from passerby.errors import PasserbyError
from passerby.io.files import list_files
from passerby.io.images import image_size, list_images
from passerby.io.labels.collector import Collector, Entry
from passerby.io.labels.locate import Locator, is_label_name
from passerby.io.labels.parsing import numbers, rows_of, text_of

NAME_LISTS = (
    "data.yaml",
    "data.yml",
    "dataset.yaml",
    "obj.names",
    "classes.names",
    "classes.txt",
    "labels.txt",
)
LARGEST_FRACTION = 2  # a box may hang over the edge, but a number beyond this is in pixels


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
    settings = settings_of(file)
    split = next((split for split in splits if settings.get(split)), None)
    if split is None:
        raise PasserbyError(f"{file} has no '{splits[0]}' entry to say where the images are")
    entries = settings[split] if isinstance(settings[split], list) else [settings[split]]
    folder = file.absolute().parent
    roots = [folder / str(settings.get("path") or "").replace("\\", "/"), folder]
    pairs = dict(pair for entry in entries for pair in _pairs(file, str(entry), roots, into.locator).items())
    labelled = {}
    for path, labels in pairs.items():
        name = path.relative_to(folder) if path.is_relative_to(folder) else path
        image = into.add_image(Entry(name.as_posix(), path))
        if labels:  # an image without a label file is a background
            labelled[image] = labels
    _add_boxes(into, labelled, settings)
    return split


def settings_of(file: Path) -> dict[str, Any]:
    try:
        # Every value stays text, so that a class called "no" or "007" keeps its name.
        settings = yaml.load(text_of(file), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise PasserbyError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from error
    pairs = settings.items() if isinstance(settings, dict) else []
    return {str(key).lower(): value for key, value in pairs if value not in ("null", "~")}


def _settings_near(file: Path) -> dict[str, Any]:
    for folder in file.absolute().parents[:3]:
        for listing in [*(folder / name for name in NAME_LISTS), *sorted(folder.glob("*.names"))]:
            if listing.is_file() and listing != file.absolute():
                is_yaml = listing.suffix in (".yaml", ".yml")
                return settings_of(listing) if is_yaml else {"names": text_of(listing).strip().splitlines()}
    return {}


def _found(stated: str, roots: list[Path]) -> Path | None:
    """A path from another machine, or Roboflow's "../train/images", is right only in its tail."""
    stated = stated.strip().replace("\\", "/")
    steps = [step for step in stated.split("/") if step not in ("", ".", "..")]
    # The last step alone would take valid/images for images, unless the rest is plainly another machine's.
    starts = range(len(steps) if PureWindowsPath(stated).root else max(1, len(steps) - 1))
    tails = [stated, *("/".join(steps[start:]) for start in starts)]
    return next((root / tail for tail in tails for root in roots if (root / tail).exists()), None)


def _mirrored(path: Path) -> Path:
    """Labels lie where the images do, but for the last folder called "images"."""
    depths = [depth for depth, part in enumerate(path.parts) if part.lower() == "images"]
    return Path(*path.parts[: depths[-1]], "labels", *path.parts[depths[-1] + 1 :]) if depths else path


def _labels_of(image: Path) -> Path | None:
    return next(
        (
            path
            for path in (_mirrored(image.with_suffix(".txt")), image.with_suffix(".txt"))
            if path.is_file()
        ),
        None,
    )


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
            pairs[image] = _labels_of(image)
        return pairs

    pairs = {image: _labels_of(image) for image in (list_images(place) if place else [])}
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


def _add_boxes(into: Collector, files: dict[int, Path], settings: dict[str, Any]) -> None:
    listed = settings.get("names") or []
    pairs = (
        listed.items()
        if isinstance(listed, dict)
        else enumerate([listed] if isinstance(listed, str) else listed)
    )
    names = {int(number): str(name).strip() for number, name in pairs if str(number).isdecimal()}
    for index, name in names.items():
        into.classes.role(name, index)

    rows = []
    for image, file in files.items():
        entry = into.entries[image]
        for where, fields in rows_of(file):
            width, height = entry.size or image_size(entry.path or entry.name)  # raises why it cannot be read
            number, left, top, right, bottom, confidence = _row(fields, where, "kpt_shape" in settings)
            rows.append(
                (image, number, left * width, top * height, right * width, bottom * height, confidence)
            )
    table = np.array(rows).reshape(-1, 7)
    lone = int(table[0, 1]) if not names and len(set(table[:, 1])) == 1 else None
    into.add_detections(table[:, 0], into.classes.roles(table[:, 1], names, lone), table[:, 2:6], table[:, 6])


def _row(fields: list[str], where: str, has_keypoints: bool) -> tuple[float, ...]:
    """Class, left, top, right, bottom and confidence."""
    number, *values = numbers(fields, max(5, len(fields)), where)
    visibilities = values[6::3]
    if has_keypoints or (len(values) % 3 == 1 and len(visibilities) > 2 and set(visibilities) <= {0, 1, 2}):
        values = values[:4]
    confidence = values.pop() if len(values) % 2 else 1
    if number % 1 or max(map(abs, values)) > LARGEST_FRACTION:
        raise PasserbyError(
            f"{where}: expected a class number and then fractions of the image's size, not pixels"
        )
    if len(values) == 4:
        x, y, width, height = values
        return number, x - width / 2, y - height / 2, x + width / 2, y + height / 2, confidence
    return number, min(values[0::2]), min(values[1::2]), max(values[0::2]), max(values[1::2]), confidence
