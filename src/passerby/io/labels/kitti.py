"""KITTI: rows of class, truncation, occlusion, angle, left, top, right, bottom and seven numbers for 3D."""

from pathlib import Path

import numpy as np

from passerby.io.labels.classes import Role
from passerby.io.labels.collector import Collector
from passerby.io.labels.frames import Footage, add_frames, labelled_frames
from passerby.io.labels.parsing import numbers, rows_of


def read_images(files: list[Path], into: Collector) -> None:
    for file in files:
        image = into.add_image_of(file)
        for where, fields in rows_of(file):
            into.add_box(image, into.classes.role(fields[0]), numbers(fields[1:], 14, where)[3:7])


def read_videos(files: list[Path], into: Collector) -> None:
    """The tracking set puts a frame, from 0, and an id before each row."""
    for file in files:
        rows = list(rows_of(file))
        table = np.array([numbers(fields[:2] + fields[3:], 16, where) for where, fields in rows]).reshape(
            -1, 16
        )
        frames, xyxy = table[:, 0] + 1, table[:, 5:9]
        footage = Footage(file, file.stem, file.absolute().parent, len(files) == 1, first_number=0)
        images = add_frames(into, footage, labelled_frames(file, frames), xyxy).images(frames)
        names = [fields[2] for _, fields in rows]
        # Beside "Pedestrian", this set's "Person" is someone sitting.
        usual = {"Person": Role.IGNORED} if "Pedestrian" in names else {}
        for image, name, box in zip(images, names, xyxy, strict=True):
            into.add_box(image, into.classes.role(name, usual=usual.get(name)), box)
