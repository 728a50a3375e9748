"""KITTI: rows of class, truncation, occlusion, angle, left, top, right, bottom and seven numbers for 3D.

A detector adds its score. The tracking set puts a frame, from 0, and an id before each row.
"""

from pathlib import Path

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.labels.classes import Role
from passerby.labels.collector import Collector
from passerby.labels.frames import Footage, add_frames, labelled_frames
from passerby.labels.parsing import numbers, rows_of

BOX, SCORE = slice(3, 7), 14  # among the numbers that follow the class


def read_images(files: list[Path], into: Collector) -> None:
    for file in files:
        rows = list(rows_of(file))
        roles = [into.classes.role(fields[0]) for _, fields in rows]
        _add(into, np.full(len(rows), into.add_image_of(file)), roles, _table(rows, 1))


def read_videos(files: list[Path], into: Collector) -> None:
    for file in files:
        rows = list(rows_of(file))
        table = _table(rows, 3)
        frames = np.array([numbers(fields, 2, where)[0] + 1 for where, fields in rows])
        footage = Footage(file, file.stem, file.absolute().parent, len(files) == 1, first_number=0)
        images = add_frames(into, footage, labelled_frames(file, frames), table[:, BOX]).images(frames)
        names = [fields[2] for _, fields in rows]
        # Beside "Pedestrian", this set's "Person" is someone sitting.
        usual = {"Person": Role.IGNORED} if "Pedestrian" in names else {}
        _add(into, images, [into.classes.role(name, usual=usual.get(name)) for name in names], table)


def _table(rows: list[tuple[str, list[str]]], start: int) -> Floats:
    """Each row's numbers from field `start` on. Where there is no score, it is infinite."""
    table = np.full((len(rows), SCORE + 1), np.inf)
    for values, (where, fields) in zip(table, rows, strict=True):
        count = SCORE + (len(fields) > start + SCORE)
        values[:count] = numbers(fields[start:], count, where)
    # Converters fill the column with zeros when they have no scores.
    if not table[:, SCORE].any():
        table[:, SCORE] = np.inf
    return table


def _add(into: Collector, images: Integers, roles: list[Role], table: Floats) -> None:
    into.add_detections(images, np.array(roles, int), table[:, BOX], table[:, SCORE])
