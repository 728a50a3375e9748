"""CVAT's XML, "for images" and "for video"."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from passerby.errors import PasserbyError
from passerby.labels.classes import Role
from passerby.labels.collector import NO_AREA, Collector, Entry
from passerby.labels.frames import Footage, add_frames
from passerby.labels.labelled import no_boxes
from passerby.labels.locate import stem_of
from passerby.labels.parsing import is_true, numbers, xml_of
from passerby.labels.plausibility import MAX_FRAME, frame_range

AREAS = {
    "box": ("xtl", "ytl", "xbr", "ybr"),
    "mask": ("left", "top", "width", "height"),
    "ellipse": ("cx", "cy", "rx", "ry"),
}
IGNORE_ATTRIBUTES = ("ignore", "difficult", "iscrowd", "is_crowd")
VIDEO_FRAME = re.compile(r"frame_(\d{1,9})(?:\.\w+)?")


def read(files: list[Path], into: Collector) -> None:
    for file in files:
        root = xml_of(file)
        for label in root.iterfind("meta//labels/label/name"):
            into.classes.role((label.text or "").strip())
        if root.find("track") is not None:
            _read_tracks(file, root, into)
        else:
            _read_images(file, root, into)


def _read_images(file: Path, root: Element, into: Collector) -> None:
    images = sorted(root.iterfind("image"), key=lambda image: image.get("name", ""))
    names = [image.get("name", "").replace("\\", "/") for image in images]
    paths = [
        into.locator.image(name, file.parent, image.get("subset", ""))
        for name, image in zip(names, images, strict=True)
    ]
    frames = [int(match[1]) + 1 for name in names if (match := VIDEO_FRAME.fullmatch(name))]
    if not any(paths) and len(set(frames)) == len(images) and root.findtext("meta//mode") == "interpolation":
        indices = (
            add_frames(into, _footage(file, root), sorted(frames), no_boxes())
            .images(np.array(frames))
            .tolist()
        )
    else:
        indices = []
        for image, name, path in zip(images, names, paths, strict=True):
            width, height = numbers([image.get("width") or 0, image.get("height") or 0], 2, f"{file}, {name}")
            indices.append(into.add_image(Entry(name, path, (round(width), round(height)))))
    for image, name, index in zip(images, names, indices, strict=True):
        for shape in image:
            _add_shape(into, index, shape.get("label", ""), shape, f"{file}, {name}")


def _read_tracks(file: Path, root: Element, into: Collector) -> None:
    if len(root.findall("meta//task")) > 1:
        raise PasserbyError(f"{file} holds the tracks of several videos; export each task by itself")
    shapes = [
        (track.get("label", ""), shape)
        for track in root.iterfind("track")
        for shape in track
        if shape.tag != "attribute"
    ]
    drawn = [int(numbers([shape.get("frame")], 1, f"{file}, a track's frame")[0]) for _, shape in shapes]
    span = [
        root.findtext("meta//start_frame") or min(drawn, default=0),
        root.findtext("meta//stop_frame") or max(drawn, default=0),
    ]
    start, stop = map(int, numbers(span, 2, f"{file}, the first and last frame"))
    if not 0 <= min(start, *drawn, stop) <= max(start, *drawn, stop) < MAX_FRAME:
        raise PasserbyError(f"{file}: frames must lie between 0 and {MAX_FRAME:,}")
    step = re.search(r"step\s*=\s*([1-9]\d{0,8})", root.findtext("meta//frame_filter") or "")
    visible = [
        (frame + 1, *pair)
        for frame, pair in zip(drawn, shapes, strict=True)
        if not is_true(pair[1].get("outside"))
    ]
    shown = frame_range(start + 1, stop + 1, file, int(step[1]) if step else 1)
    frames = {*shown, *(frame for frame, _, _ in visible)}
    index = add_frames(into, _footage(file, root), sorted(frames), no_boxes())
    for frame, label, shape in visible:
        _add_shape(into, int(index.images(np.array(frame))), label, shape, f"{file}, frame {frame - 1}")


def _footage(file: Path, root: Element) -> Footage:
    sides = [root.findtext(f"meta//original_size/{side}") or 0 for side in ("width", "height")]
    width, height = map(round, numbers(sides, 2, f"{file}, the video's size"))
    name = stem_of((root.findtext("meta//source") or "").strip()) or file.stem
    return Footage(
        file, name, file.absolute().parent, first_number=0, size=(width, height) if width else None
    )


def _add_shape(into: Collector, image: int, label: str, shape: Element, where: str) -> None:
    role = into.classes.role(label)
    if role is Role.OTHER or shape.tag == "tag":
        return
    if shape.tag == "polygon":
        values = re.split(r"[,;]", shape.get("points", ""))
        outline = numbers(values, len(values), where)
    elif shape.tag in AREAS:
        outline = _rotated_corners(shape, where)
    else:
        into.skipped[NO_AREA] += 1
        return
    marks = (
        mark.text for mark in shape.iterfind("attribute") if mark.get("name", "").lower() in IGNORE_ATTRIBUTES
    )
    into.add_outline(image, role, outline, ignore=any(map(is_true, marks)))


def _rotated_corners(shape: Element, where: str) -> list[float]:
    values = [*map(shape.get, AREAS[shape.tag]), shape.get("rotation", 0)]
    left, top, right, bottom, degrees = numbers(values, 5, where)
    if shape.tag == "mask":
        right, bottom = left + right, top + bottom
    elif shape.tag == "ellipse":
        left, top, right, bottom = left - right, top - bottom, left + right, top + bottom
    if not degrees:
        return [left, top, right, bottom]
    corners = np.array([complex(x, y) for x in (left, right) for y in (top, bottom)])
    turned = corners.mean() + (corners - corners.mean()) * np.exp(1j * np.radians(degrees))
    return turned.view(float).tolist()
