"""Telling a file's label format from its content."""

import re
from enum import Enum
from itertools import islice
from pathlib import Path

import msgspec

from passerby.errors import PasserbyError
from passerby.labels import visdrone
from passerby.labels.parsing import is_blank, is_number, json_bytes, reading, rows_in
from passerby.labels.yolo_rows import LARGEST_FRACTION

SUFFIXES = (".json", ".xml", ".txt", ".vbb")
HEAD = 8192  # bytes


class Format(Enum):
    COCO = "COCO"
    RESULTS = "COCO results"
    YOLO = "YOLO"
    VOC = "Pascal VOC"
    PASCAL = "PASCAL 1.00"
    MOT = "MOT"
    KITTI = "KITTI"
    KITTI_TRACKING = "KITTI tracking"
    CVAT = "CVAT"
    LABELME = "LabelMe"
    VISDRONE = "VisDrone"
    VISDRONE_VIDEO = "VisDrone video"
    BBGT = "Caltech bbGt"
    VBB = "Caltech vbb"
    CROPS = "cropped people"
    # Not formats:
    BLANK = "blank"
    UNCLEAR = "unclear"  # perhaps a damaged label file
    FOREIGN = "foreign"  # sound, but something else


def format_of(file: Path) -> Format:
    suffix = file.suffix.lower()
    if suffix == ".vbb":
        return Format.VBB
    if is_blank(file):
        return Format.BLANK
    with reading(file), file.open("rb") as stream:
        head = stream.read(HEAD).decode("utf-8-sig", "replace").lstrip()
    if suffix == ".json" or head.startswith("{"):
        return Format.RESULTS if re.match(r"\[\s*(\]|\{)", head) else _json_format(file)
    if suffix == ".xml" or head.startswith("<"):
        root = re.search(r"<(?:\w+:)?(\w+)", re.sub(r"(?s)<!--.*?-->", "", head.replace("\0", "")))
        return (
            {"annotation": Format.VOC, "annotations": Format.CVAT}.get(root[1], Format.FOREIGN)
            if root
            else Format.UNCLEAR
        )
    return _text_format(head)


def _json_format(file: Path) -> Format:
    try:
        keys = msgspec.json.decode(json_bytes(file), type=dict[str, msgspec.Raw])
    except msgspec.ValidationError:
        return Format.FOREIGN
    except (msgspec.DecodeError, PasserbyError, UnicodeDecodeError, RecursionError):
        return Format.UNCLEAR
    return Format.LABELME if "shapes" in keys else Format.COCO if "images" in keys else Format.FOREIGN


def _text_format(head: str) -> Format:
    if "PASCAL Annotation Version" in head or "Image filename" in head:
        return Format.PASCAL
    if re.match(r"%\s*bbGt", head):
        return Format.BBGT
    rows = [fields for _, fields in islice(rows_in(head), 20)]
    if not rows:
        return Format.BLANK
    words = [index for index, field in enumerate(rows[0]) if not is_number(field)]
    count = len(rows[0])
    if words == [0]:
        return Format.KITTI if count in (15, 16) else Format.BBGT if count in (10, 11, 12) else Format.UNCLEAR
    if words == [2] and count in (17, 18):
        return Format.KITTI_TRACKING
    if words or count < 5:
        return Format.UNCLEAR
    table = [list(map(float, row)) for row in rows if len(row) == count and all(map(is_number, row))]
    if count == 5 or all(abs(value) <= LARGEST_FRACTION for row in table for value in row[1:5]):
        return Format.YOLO
    if count == 8 and all(map(visdrone.could_be, table)):
        return Format.VISDRONE
    if count == 10 and all(map(visdrone.could_be, table)):
        # MOT's rows can end in zeros too, but VisDrone's class 0 never has the flag 1.
        return Format.MOT if any(row[6:8] == [1, 0] for row in table) else Format.VISDRONE_VIDEO
    return Format.MOT if count <= 10 else Format.UNCLEAR
