"""JSON Lines: one line an image, even if nobody is in it."""

import json
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec import Struct

from passerby.io.writers import Layout
from passerby.labels.coco import box_array
from passerby.labels.labelled import exact_xywh
from passerby.labels.parsing import json_of
from passerby.labels.results.records import Format, Result, Results, Subject, json_track


class Person(Struct, gc=False):
    xyxy: tuple[float, float, float, float]
    confidence: float


class Line(Struct, gc=False):
    image_id: int | str
    people: list[Person]
    source: str = ""


def _text(result: Result) -> str:
    width, height = result.size
    names = {"source": result.source, "image_id": result.image_id, "width": width, "height": height}
    people = ", ".join(
        f'{{"xyxy": [{left:.2f}, {top:.2f}, {right:.2f}, {bottom:.2f}], '
        f'"confidence": {confidence!r}{json_track(track)}}}'
        for left, top, right, bottom, confidence, track in result.people()
    )
    return f'{json.dumps(names | result.moment())[:-1]}, "people": [{people}]}}\n'


def _read(path: Path) -> Results:
    lines = json_of(path, Line, lines=True)
    people = list(chain.from_iterable(line.people for line in lines))
    index: dict[Subject, int] = {}
    subjects = [index.setdefault(Subject(line.image_id, line.source), len(index)) for line in lines]
    subject = np.repeat(np.array(subjects, int), np.array([len(line.people) for line in lines], int))
    xywh = exact_xywh(box_array([person.xyxy for person in people]))
    confidence = np.array([person.confidence for person in people], float)
    return Results(list(index), subject, xywh, confidence, exhaustive=True)


FORMAT = Format("jsonl", ".jsonl", Layout(_text), _read)
