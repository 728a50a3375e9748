"""Recognising the format of a file or folder of labels."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from passerby.io.labels import coco
from passerby.io.labels.classes import Classes
from passerby.io.labels.collector import Collector
from passerby.io.labels.labelled import Labels
from passerby.io.labels.locate import Locator


def read_labels(
    path: str | PathLike[str],
    *,
    classes: str | int | Iterable[str | int] | None = None,
    images: str | PathLike[str] | None = None,
    min_confidence: float = 0.5,
    verbatim: bool = False,
) -> Labels:
    source = Path(path)
    collector = Collector(source, Classes(classes), Locator(Path(images) if images else None), min_confidence)
    coco.read([source], collector)
    return collector.labels("COCO", verbatim=verbatim)
