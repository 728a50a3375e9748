"""Options of the commands that read labels. Most are the `read_labels` argument of the same name."""

import math
import re
from pathlib import Path
from typing import Annotated

import typer

from passerby.errors import PasserbyError

LabelsPath = Annotated[
    Path,
    typer.Argument(
        metavar="LABELS",
        help="A file or folder of labels: COCO, YOLO, VOC, MOT, KITTI, CVAT, LabelMe, VisDrone and more.",
    ),
]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", metavar="NAME", help="A class to take as people, by name or number. Repeatable."),
]
Images = Annotated[
    Path | None,
    typer.Option(
        "--images", metavar="PATH", help="The folder of images, or the video, if not beside the labels."
    ),
]
Split = Annotated[
    str | None, typer.Option("--split", metavar="PART", help="The part of a data set: train, val or test.")
]
Format = Annotated[
    str | None, typer.Option("--format", metavar="NAME", help="The label format, where that is in doubt.")
]
MinConfidence = Annotated[
    float,
    typer.Option(
        "--min-confidence",
        metavar="P",
        help="If a detector made the labels, the least confidence of a person.",
    ),
]
Frames = Annotated[
    str | None,
    typer.Option("--frames", metavar="FIRST-LAST", help="Only these frames, such as 410-790, 410- or -400."),
]


def frame_range(text: str | None) -> tuple[int, float] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{0,18})\s*(?:[-\u2013:]|\.\.)\s*(\d{0,18})\s*", text)
    if not match or not any(match.groups()):
        raise PasserbyError(f"--frames must be a range such as 410-790, not {text}")
    return int(match[1] or 0), int(match[2]) if match[2] else math.inf
