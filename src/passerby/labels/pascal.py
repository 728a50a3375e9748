"""PASCAL Annotation Version 1.00: the prose-like text of the INRIA and Penn-Fudan sets."""

import re
from pathlib import Path

from passerby.errors import PasserbyError
from passerby.labels.classes import Role
from passerby.labels.collector import Collector
from passerby.labels.parsing import reading

POINT = r"\(\s*(-?\d+(?:\.\d+)?)\s*,\s*(-?\d+(?:\.\d+)?)\s*\)"
BOX = re.compile(rf'Bounding box for object \d+\s+"([^"]*)".*:\s*{POINT}\s*-\s*{POINT}')
ORIGIN = re.compile(r"Top left pixel co-ordinates\s*:\s*\(\s*(\d)")
SIZE = re.compile(r"Image size.*:\s*(\d{1,18})\s*x\s*(\d{1,18})")
NAME = re.compile(r'Image filename\s*:\s*"([^"]*)"')


def read(files: list[Path], into: Collector) -> None:
    for file in files:
        with reading(file):
            text = file.read_text("utf-8-sig", errors="replace")  # INRIA's comments are Latin-1
        name, size, origin = NAME.search(text), SIZE.search(text), ORIGIN.search(text)
        found = BOX.findall(text)
        if len(found) != text.count("Bounding box for object") or (text.strip() and not name):
            raise PasserbyError(f"{file}: a line of this PASCAL 1.00 file is damaged or missing")
        image = into.add_image_of(
            file, name[1] if name else "", (int(size[1]), int(size[2])) if size else None
        )
        first = int(origin[1]) if origin else 1
        for label, *corners in found:
            left, top, right, bottom = (float(corner) - first for corner in corners)
            role = into.classes.role(
                label, usual=Role.PERSON if label.lower().startswith("pasperson") else None
            )
            into.add_box(image, role, (left, top, right + 1, bottom + 1))  # the last pixel is inside the box
