"""A detector's results: COCO, MOT, and passerby's CSV and JSON Lines."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Struct

from passerby import boxes
from passerby.arrays import Boxes, Floats, Integers
from passerby.io.labels.coco import xywh_array
from passerby.io.labels.labelled import ImageId, Labels
from passerby.io.labels.parsing import json_of


class CocoResult(Struct, gc=False):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    score: float


def results_for(labels: Labels, path: Path) -> tuple[Integers, Boxes, Floats]:
    rows = json_of(path, list[CocoResult])
    index = {image.id: position for position, image in enumerate(labels.images)}
    images = np.array([index.get(row.image_id, -1) for row in rows], int)
    return (
        images,
        boxes.from_xywh(xywh_array([row.bbox for row in rows])),
        np.array([row.score for row in rows]),
    )
