"""What the numbers of a YOLO row mean.

After the class, Ultralytics writes a box, a box and its keypoints, or an outline. A prediction may then add a
confidence, a track id, or both. A row's length does not tell these apart, so all rows are judged together.
"""

from collections.abc import Sequence

import numpy as np

from passerby.arrays import Floats
from passerby.errors import PasserbyError

LARGEST_FRACTION = 2  # a box may hang over the edge, but a number beyond this is in pixels
BOX = 4  # numbers: the centre, the width and the height
LONGEST_TAIL = 2  # a confidence and a track id
FEWEST_KEYPOINTS = 3
NO_COINCIDENCE = 10  # so many outlines do not all end on the image's bottom edge

Row = Sequence[float]


def boxes_of(rows: Sequence[Row], places: Sequence[str], keypoint_numbers: int | None) -> Floats:
    """Left, top, right, bottom and confidence (n, 5), from the numbers that follow each row's class.

    `places` names the rows in messages. `keypoint_numbers` is the product of `kpt_shape`, if that is known.
    """
    keypoint_numbers = keypoint_numbers or _keypoint_numbers(rows)
    tracked = _end_in_track_ids(rows)
    table = np.empty((len(rows), 5))
    for index, (row, where) in enumerate(zip(rows, places, strict=True)):
        if keypoint_numbers:
            shape, tail = row[:BOX], row[BOX + keypoint_numbers * (len(row) >= BOX + keypoint_numbers) :]
            if len(tail) > LONGEST_TAIL:
                expected, found = 1 + BOX + keypoint_numbers, 1 + len(row)
                raise PasserbyError(f"{where}: by kpt_shape, expected {expected} numbers, found {found}")
        else:
            end = len(row) - (1 if len(row) % 2 else LONGEST_TAIL if tracked else 0)
            shape, tail = row[:end], row[end:]
        if max(map(abs, shape)) > LARGEST_FRACTION:
            raise PasserbyError(f"{where}: expected fractions of the image's size, not pixels")
        # A track id with no confidence before it counts from 1, and so passes for certainty.
        table[index] = *_corners(shape), tail[0] if tail else 1
    return table


def _corners(shape: Row) -> tuple[float, float, float, float]:
    if len(shape) == BOX:
        x, y, width, height = shape
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return min(shape[0::2]), min(shape[1::2]), max(shape[0::2]), max(shape[1::2])


def _keypoint_numbers(rows: Sequence[Row]) -> int:
    """How many numbers of each row are keypoints of x, y and visibility, or 0 if the rows are no poses."""
    long_rows = [row for row in rows if len(row) > BOX + LONGEST_TAIL]
    counts = {(len(row) - BOX) // 3 for row in long_rows}
    if len(counts) != 1 or (count := counts.pop()) < FEWEST_KEYPOINTS:
        return 0
    # Like follows like at every third number of a pose, and at every second of an outline.
    points = np.array([row[BOX : BOX + 3 * count] for row in long_rows])
    as_pose, as_outline = (np.abs(points[:, step:] - points[:, :-step]).mean() for step in (3, 2))
    return 3 * count if as_pose <= as_outline else 0


def _end_in_track_ids(rows: Sequence[Row]) -> bool:
    """Whether the last pair of each row of even length is a confidence and an id, and not a corner."""
    even = [row for row in rows if len(row) % 2 == 0]
    if not all(len(row) > BOX and row[-1].is_integer() for row in even):
        return False
    only_boxes = all(len(row) == BOX + LONGEST_TAIL for row in even)
    return only_boxes or len(even) >= NO_COINCIDENCE or any(row[-1] > 1 for row in even)
