"""A detector's results. Each format's file holds both its writing and its reading."""

from pathlib import Path

import numpy as np

from passerby.errors import PasserbyError
from passerby.labels.plausibility import check_coordinates
from passerby.labels.results import coco, json_lines, mot, table
from passerby.labels.results.records import Format, Result, Results, Subject

__all__ = ["FORMATS", "Format", "Result", "Results", "Subject", "format_of", "read_results"]

FORMATS = {each.FORMAT.name: each.FORMAT for each in (coco, mot, table, json_lines)}


def format_of(path: Path) -> Format:
    for format in FORMATS.values():
        if path.suffix.lower() == format.suffix:
            return format
    raise PasserbyError(f"{path}: a result file must end in .json (COCO), .txt (MOT), .csv or .jsonl")


def read_results(path: Path) -> Results:
    results = format_of(path).read(path)
    check_coordinates(results.xywh, path)
    if not np.isfinite(results.confidence).all():
        raise PasserbyError(f"{path} holds a score that is NaN or infinite")
    return results
