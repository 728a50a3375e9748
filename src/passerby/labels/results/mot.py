"""MOTChallenge's results: one row a box."""

from pathlib import Path

import numpy as np

from passerby.errors import PasserbyError
from passerby.io.writers import Layout
from passerby.labels import mot, sniff, visdrone
from passerby.labels.parsing import table_of
from passerby.labels.results.records import Format, Result, Results, Subject


def _text(result: Result) -> str:
    # MOTChallenge counts pixels, like frames, from 1.
    return "".join(
        f"{result.image_id},{-1 if track is None else track},{left + 1:.2f},{top + 1:.2f},"
        f"{right - left:.2f},{bottom - top:.2f},{confidence!r},-1,-1,-1\n"
        for left, top, right, bottom, confidence, track in result.people()
    )


def _read(path: Path) -> Results:
    kind = sniff.format_of(path)
    if kind in (sniff.Format.YOLO, sniff.Format.VISDRONE, sniff.Format.KITTI, sniff.Format.KITTI_TRACKING):
        raise PasserbyError(f"{path} holds {kind.value} rows, but results in a .txt file must be MOT's")
    table = table_of(path, 7)
    frames, subject = np.unique(table[:, 0], return_inverse=True)
    subjects = [Subject(int(frame)) for frame in frames]
    if kind is sniff.Format.VISDRONE_VIDEO:  # MOT's columns, but with pixels from 0 and a class
        people = np.isin(table[:, 7], visdrone.PEOPLE)
        return Results(subjects, subject[people], table[people, 2:6], table[people, 6])
    return Results(subjects, subject, mot.xywh_of(table), table[:, 6])


FORMAT = Format("mot", ".txt", Layout(_text), _read, keyed_by_id=True)
