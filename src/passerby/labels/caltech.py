"""Caltech Pedestrians: bbGt text, one file an image, and vbb, one MATLAB file a video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from passerby.errors import PasserbyError
from passerby.labels.classes import Role
from passerby.labels.collector import Collector, Entry
from passerby.labels.parsing import numbers, rows_of
from passerby.labels.pixels import frame_size

LEAST_VISIBLE = 0.65  # the benchmark's "reasonable" setting
HEAVILY_OCCLUDED = 2  # KAIST's files grade occlusion instead of marking the visible part


def read_bbgt(files: list[Path], into: Collector) -> None:
    for file in files:
        image = into.add_image_of(file)
        for where, (label, *fields) in rows_of(file):
            values = numbers(fields, max(9, min(len(fields), 10)), where)
            marks = values[:4], values[4], values[5:9]
            _add(into, image, label, *marks, ignore=any(values[9:]) or _wholly_hidden(*marks))


def read_vbb(files: list[Path], into: Collector) -> None:
    into.has_frames = True
    for file in files:
        labels, frames = _load(file)
        folder = file.absolute().parent
        sequence = f"{folder.name}_{file.stem}"
        names = [f"{sequence}_I{index:05d}" for index in range(len(frames))]
        stills = [
            into.locator.image(name, folder)
            or into.locator.image(f"{folder.name}/{file.stem}/{name[-6:]}", folder)
            for name in names
        ]
        # Frames are usually extracted at an interval, and those are then the ones meant.
        extracted = any(stills)
        video = None if extracted else _video(into, file, alone=len(files) == 1)
        size = frame_size(video) if video else None
        for frame, (name, still, things) in enumerate(zip(names, stills, frames, strict=True), 1):
            if still or not extracted:
                image = into.add_image(
                    Entry(name, still or video, size, frame, sequence, frame, video is not None)
                )
                for number, *marks in things:
                    # The benchmark's scorer of vbb files, dbEval.m, lacks this rule of bbGt.m's.
                    ignore = _wholly_hidden(*marks) and not into.verbatim
                    _add(into, image, labels[number - 1], *marks, ignore=ignore)


def _video(into: Collector, file: Path, *, alone: bool) -> Path | None:
    folder, given = file.absolute().parent, into.locator.given
    if alone and given and given.is_file():
        return given
    places = (
        [given / folder.name, given] if given else [folder, folder.parent.parent / "videos" / folder.name]
    )
    videos = (video for place in places for video in into.locator.videos_in(place))
    return next((video for video in videos if video.stem in (file.stem, f"{folder.name}_{file.stem}")), None)


def _load(file: Path) -> tuple[list[str], list[list[tuple]]]:
    """Each object's class, and for each frame its rows of object number, box, occlusion and visible box."""
    from scipy.io import loadmat

    try:
        content = loadmat(file, appendmat=False)["A"][0, 0]
        labels = ["".join(label.ravel()) for label in content["objLbl"].ravel()]
        frames = [
            [
                (int(thing["id"].item()), _floats(thing["pos"]), thing["occl"].item(), _floats(thing["posv"]))
                for thing in things.ravel()
            ]
            for things in content["objLists"].ravel()
        ]
    except Exception as error:  # SciPy raises anything from zlib.error to TypeError on a damaged file
        raise PasserbyError(f"{file} is not a vbb file that can be read ({error})") from error
    return labels, frames


def _floats(box: np.ndarray) -> list[float]:
    return box.ravel().astype(float).tolist() or [0.0] * 4


def _wholly_hidden(xywh: list[float], occlusion: float, visible: list[float]) -> bool:
    """An occluded person whose visible part was left at the whole box has none, by Dollar's bbGt.m."""
    return occlusion > 0 and visible == xywh


def _add(
    into: Collector,
    image: int,
    label: str,
    xywh: Sequence[float],
    occlusion: float,
    visible: Sequence[float],
    *,
    ignore: bool,
) -> None:
    left, top, width, height = xywh
    ignore |= any(visible) and occlusion > 0 and visible[2] * visible[3] < LEAST_VISIBLE * width * height
    role = into.classes.role(label, usual=Role.IGNORED if label.lower() == "people" else None)  # a group
    into.add_box(
        image, role, (left, top, left + width, top + height), ignore=ignore or occlusion >= HEAVILY_OCCLUDED
    )
