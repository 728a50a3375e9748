"""VisDrone: rows of left, top, width, height, flag, class, truncation, occlusion.

A detector writes its score for the flag, and -1 for the last two. The video sets put a frame and an id before
each row.
"""

from pathlib import Path

import numpy as np

from passerby import boxes
from passerby.arrays import Floats, Integers
from passerby.labels.collector import Collector
from passerby.labels.frames import Footage, add_frames, labelled_frames
from passerby.labels.parsing import table_of

NAMES = (
    *("ignored regions", "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle"),
    *("awning-tricycle", "bus", "motor", "others"),
)
PEOPLE = (1, 2)


def could_be(row: list[float]) -> bool:
    """Whether a row ends in VisDrone's four small codes, as labels or as results."""
    flag, number, truncation, occlusion = row[-4:]
    if truncation == occlusion == -1:  # no detector looks for class 0, the ignored regions
        return 0 <= flag <= 1 and number in range(1, len(NAMES))
    return flag in (0, 1) and number in range(len(NAMES)) and truncation in range(3) and occlusion in range(3)


def read_images(files: list[Path], into: Collector) -> None:
    for file in files:
        table = table_of(file, 8)
        _add(into, np.full(len(table), into.add_image_of(file)), table)


def read_videos(files: list[Path], into: Collector) -> None:
    for file in files:
        table = table_of(file, 10)
        footage = Footage(file, file.stem, file.absolute().parent, len(files) == 1)
        index = add_frames(into, footage, labelled_frames(file, table[:, 0]), boxes.from_xywh(table[:, 2:6]))
        _add(into, index.images(table[:, 0]), table[:, 2:])


def _add(into: Collector, images: Integers, table: Floats) -> None:
    roles = into.classes.roles(table[:, 5], dict(enumerate(NAMES)))
    xyxy, flag = boxes.from_xywh(table[:, :4]), table[:, 4]
    if np.isin(flag, (0, 1)).all():
        into.add_boxes(images, roles, xyxy, ignore=flag == 0)
    else:
        into.add_detections(images, roles, xyxy, flag)
