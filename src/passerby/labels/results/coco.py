"""COCO's results: a JSON list with one entry a box."""

import json
from pathlib import Path

import numpy as np
from msgspec import Struct

from passerby.errors import PasserbyError
from passerby.io.writers import Layout
from passerby.labels.coco import box_array
from passerby.labels.parsing import is_blank, json_of
from passerby.labels.plausibility import Int64
from passerby.labels.results.records import Format, Result, Results, json_track


class CocoResult(Struct, gc=False):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    score: float
    category_id: Int64 = 1
    file_name: str = ""


class CocoResults(Struct):
    """Some tools write their results in the shape of a labels file."""

    annotations: list[CocoResult]


def _text(result: Result) -> str:
    names = {"image_id": result.image_id, "file_name": result.source, "category_id": result.category_id}
    shared = json.dumps(names | result.moment())[:-1]
    return ",".join(
        f'\n{shared}, "bbox": [{left:.2f}, {top:.2f}, {right - left:.2f}, {bottom - top:.2f}], '
        f'"score": {confidence!r}{json_track(track)}}}'
        for left, top, right, bottom, confidence, track in result.people()
    )


def _read(path: Path) -> Results:
    if is_blank(path):
        raise PasserbyError(f"{path} is empty")
    content = json_of(path, list[CocoResult] | CocoResults)
    rows = content.annotations if isinstance(content, CocoResults) else content
    return Results.of(
        ((row.image_id, row.file_name) for row in rows),
        box_array([row.bbox for row in rows]),
        np.array([row.score for row in rows], float),
        np.array([row.category_id for row in rows], int),
    )


FORMAT = Format("coco", ".json", Layout(_text, "[", ",", "\n]\n"), _read, keyed_by_id=True)
