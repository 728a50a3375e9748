"""COCO: one JSON file of images, annotations and categories."""

from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec import Struct

from passerby import boxes
from passerby.arrays import Floats
from passerby.errors import PasserbyError
from passerby.labels.classes import Role
from passerby.labels.collector import ORPHANED, Collector, Entry
from passerby.labels.parsing import json_of
from passerby.labels.plausibility import Int64, Side, check_coordinates


class Image(Struct, gc=False):
    id: int | str
    file_name: str = ""
    im_name: str = ""  # CityPersons
    width: Side | None = None
    height: Side | None = None
    video_id: int | str | None = None
    frame_id: Int64 | None = None


class Annotation(Struct, gc=False):
    image_id: int | str
    bbox: tuple[float, ...] | None = None
    category_id: Int64 = 1
    iscrowd: bool | None = False
    ignore: bool | None = False


class Category(Struct):
    id: Int64
    name: str
    supercategory: object = None


class Dataset(Struct):
    images: list[Image]
    annotations: list[Annotation] = []
    categories: list[Category] = []


def box_array(bboxes: list[tuple[float, ...]]) -> Floats:
    return np.fromiter(chain.from_iterable(bboxes), float, 4 * len(bboxes)).reshape(-1, 4)


def read(files: list[Path], into: Collector) -> None:
    for file in files:
        dataset = json_of(file, Dataset)
        index = _add_images(file, dataset.images, into)
        labels = dataset.annotations
        if odd := next((label for label in labels if label.bbox and len(label.bbox) != 4), None):
            raise PasserbyError(f"{file}: a bbox of image {odd.image_id} has {len(odd.bbox)} numbers, not 4")
        xywh = box_array([label.bbox or (0, 0, 0, 0) for label in labels])
        check_coordinates(xywh, file)

        role_of = _roles(dataset, into)
        roles = np.array([role_of[label.category_id] for label in labels], int)
        images = np.array([index.get(label.image_id, -1) for label in labels], int)
        ignore = np.array([bool(label.iscrowd or label.ignore) for label in labels], bool)
        into.skipped[ORPHANED] += int(((images < 0) & (roles != Role.OTHER)).sum())
        roles[images < 0] = Role.OTHER
        into.add_boxes(images, roles, boxes.from_xywh(xywh), ignore=ignore)
        into.stated_sizes.append(xywh[roles != Role.OTHER, 2:])


def _add_images(file: Path, images: list[Image], into: Collector) -> dict[int | str, int]:
    if repeated := [key for key, count in Counter(image.id for image in images).items() if count > 1]:
        raise PasserbyError(f"{file}: more than one image has the id {repeated[0]}")
    folder, subset = file.parent, file.stem.rpartition("_")[2]  # instances_val2017.json labels val2017/
    index: dict[int | str, int] = {}
    for image in images:
        name = (image.file_name or image.im_name or str(image.id)).replace("\\", "/")
        size = round(image.width or 0), round(image.height or 0)
        entry = Entry(name, into.locator.image(name, folder, subset), size, image.id)
        if image.video_id is not None and image.frame_id is not None:
            entry.sequence, entry.frame = str(image.video_id), image.frame_id
        index[image.id] = into.add_image(entry)
    return {str(key): value for key, value in index.items()} | index


def _roles(dataset: Dataset, into: Collector) -> dict[int, Role]:
    roles = {category.id: into.classes.role(category.name, category.id) for category in dataset.categories}
    used = {label.category_id for label in dataset.annotations}
    usual = Role.PERSON if len(used) == 1 and not roles else Role.OTHER  # a lone class with no name
    roles |= {number: into.classes.role(str(number), usual=usual) for number in sorted(used - set(roles))}
    into.categories |= _categories(dataset, roles)
    return roles


def _categories(dataset: Dataset, roles: dict[int, Role]) -> dict[int, bool]:
    """Whether each category holds people, the commonest first.

    Roboflow lists the project itself, often named "people", as an empty parent of the real classes.
    """
    uses = Counter(label.category_id for label in dataset.annotations if not (label.iscrowd or label.ignore))
    parents = {category.id for category in dataset.categories if category.supercategory == "none"}
    ranked = sorted(roles, key=lambda number: (-uses[number], number in parents))
    people = [number for number in ranked if roles[number] is Role.PERSON]
    holding = [number for number in people if uses[number]] or people[:1]
    return {number: number in holding for number in ranked}
