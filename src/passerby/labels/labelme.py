"""LabelMe: one JSON file an image, which may also hold the image itself."""

from collections import defaultdict
from pathlib import Path

from msgspec import Raw, Struct

from passerby.labels.classes import Role
from passerby.labels.collector import NO_AREA, Collector
from passerby.labels.parsing import is_blank, json_of
from passerby.labels.plausibility import Side

LINES = ("point", "points", "line", "linestrip")


class Shape(Struct):
    label: str
    points: list[tuple[Side, Side]]
    shape_type: str | None = None
    group_id: int | None = None
    difficult: bool | None = False
    flags: dict[str, bool] | None = None


class Drawing(Struct, rename="camel"):
    shapes: list[Shape]
    image_path: str | None = None
    image_width: Side | None = None
    image_height: Side | None = None
    image_data: Raw = Raw(b"null")  # left undecoded until the pixels are wanted


def read(files: list[Path], into: Collector) -> None:
    # An empty file cannot say where its image is, so it is looked for where the first file's is.
    model = next((json_of(file, Drawing).image_path for file in files if not is_blank(file)), None)
    folder = (model or "").replace("\\", "/").rpartition("/")[0] or "."
    for file in files:
        drawing = Drawing([], f"{folder}/{file.stem}") if is_blank(file) else json_of(file, Drawing)
        size = round(drawing.image_width or 0), round(drawing.image_height or 0)
        image = into.add_image_of(file, drawing.image_path or "", size)
        if into.entries[image].path is None and len(drawing.image_data) > len("null"):
            into.entries[image].path = file

        # Polygons with one group id are the visible pieces of one person.
        things: dict[object, list[Shape]] = defaultdict(list)
        for index, shape in enumerate(drawing.shapes):
            pieces = shape.group_id is not None and shape.shape_type in ("polygon", None)
            things[(shape.label, shape.group_id) if pieces else index].append(shape)
        for shapes in things.values():
            first = shapes[0]
            role = into.classes.role(first.label)
            if first.shape_type in LINES:
                into.skipped[NO_AREA] += role is not Role.OTHER
                continue
            ignore = first.difficult or any((first.flags or {}).get(flag) for flag in ("ignore", "difficult"))
            into.add_outline(
                image, role, [value for shape in shapes for value in _outline(shape)], ignore=ignore
            )


def _outline(shape: Shape) -> list[float]:
    if shape.shape_type == "circle" and len(shape.points) == 2:
        (x, y), (rim_x, rim_y) = shape.points
        radius = abs(complex(rim_x - x, rim_y - y))
        return [x - radius, y - radius, x + radius, y + radius]
    return [value for point in shape.points for value in point]
