"""Pascal VOC: one XML file an image. The LabelMe web tool's XML has the same frame, with polygons."""

from pathlib import Path
from xml.etree.ElementTree import Element

from passerby.labels.collector import Collector
from passerby.labels.labelled import Size
from passerby.labels.parsing import is_blank, is_true, numbers, xml_of

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(files: list[Path], into: Collector) -> None:
    for file in files:
        root = Element("annotation") if is_blank(file) else xml_of(file)
        image = into.add_image_of(file, root.findtext("{*}filename", "").strip(), _size(root, file))
        for thing in root.iterfind("{*}object"):
            if is_true(thing.findtext("{*}deleted")):
                continue
            name = thing.findtext("{*}name", "").strip()
            role, ignore = into.classes.role(name), is_true(thing.findtext("{*}difficult"))
            where = f"{file}, the box of a '{name}'"
            if points := thing.findall("{*}polygon/{*}pt"):
                outline = [point.findtext("{*}" + axis) for point in points for axis in "xy"]
                into.add_outline(image, role, numbers(outline, len(outline), where), ignore=ignore)
            else:
                corners = [thing.findtext("{*}bndbox/{*}" + corner) for corner in CORNERS]
                into.add_outline(image, role, numbers(corners, 4, where), ignore=ignore)


def _size(root: Element, file: Path) -> Size:
    sides = [root.findtext("{*}size/{*}" + side, "").strip() or 0 for side in ("width", "height")]
    width, height = numbers(sides, 2, f"{file}, the image's size")
    return round(width), round(height)
