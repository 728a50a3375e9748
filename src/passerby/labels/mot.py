"""MOTChallenge: rows of frame, id, left, top, width, height, flag, and since 2016 class and visibility."""

import re
from pathlib import Path

import numpy as np

from passerby import boxes
from passerby.arrays import Flags, Floats
from passerby.errors import PasserbyError
from passerby.labels.classes import Role
from passerby.labels.collector import Collector
from passerby.labels.frames import Footage, add_frames, labelled_frames
from passerby.labels.parsing import table_of, text_of
from passerby.labels.plausibility import MAX_FRAMES

NAMES = (
    *("pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non-motorized vehicle"),
    *("static person", "distractor", "occluder", "occluder on the ground", "occluder full", "reflection"),
    "crowd",
)
DISTRACTORS = {6: Role.IGNORED}  # MOT20's prams and the like; the other distractors' names speak for them
LEAST_VISIBLE = 0.35  # a tracker's truth goes on behind walls, where there is no person to learn


def xywh_of(table: Floats) -> Floats:
    return table[:, 2:6] - (1, 1, 0, 0)  # MOT counts pixels from 1


def read(files: list[Path], into: Collector) -> None:
    for file in files:
        table = table_of(file, 6)
        folder = file.absolute().parent
        home = folder.parent if folder.name.lower() in ("gt", "det") else folder
        generic = file.stem.lower() in ("gt", "det")
        name = home.name if generic else into.name_of(file)
        if generic and len(files) > 1 and home != into.source.absolute():
            name = home.relative_to(into.source.absolute()).as_posix()

        xyxy, length = boxes.from_xywh(xywh_of(table)), _length(home / "seqinfo.ini") if generic else None
        frames = labelled_frames(file, table[:, 0], length)
        images = add_frames(into, Footage(file, name, home, len(files) == 1 or generic), frames, xyxy).images(
            table[:, 0]
        )

        # With ten columns, the last three are a place in the world rather than a class.
        numbers = table[:, 7] if table.shape[1] in (8, 9) else np.ones(len(table))
        numbers = np.ones(len(table)) if (numbers <= 0).all() else numbers
        names = _names(folder / "labels.txt")
        roles = into.classes.roles(
            numbers, dict(enumerate(names or NAMES, 1)), None if names else DISTRACTORS
        )
        flag = table[:, 6] if table.shape[1] > 6 else np.ones(len(table))
        if np.isin(flag, (-1, 0, 1)).all():
            into.add_boxes(images, roles, xyxy, ignore=(flag == 0) | (_hidden(table) & (not into.verbatim)))
        else:
            into.add_detections(images, roles, xyxy, flag)


def _hidden(table: Floats) -> Flags:
    # Tools that do not measure visibility write -1, or 0 throughout.
    if table.shape[1] != 9 or not table[:, 8].any():
        return np.zeros(len(table), bool)
    return (table[:, 8] >= 0) & (table[:, 8] < LEAST_VISIBLE)


def _length(seqinfo: Path) -> int | None:
    match = re.search(r"(?i)seqLength\s*=\s*(\d+)", text_of(seqinfo)) if seqinfo.is_file() else None
    if match and float(match[1]) > MAX_FRAMES:
        raise PasserbyError(f"{seqinfo}: seqLength is past the limit of {MAX_FRAMES:,} frames")
    return int(match[1]) if match else None


def _names(listing: Path) -> list[str]:
    """CVAT's export numbers the classes by a list beside the labels."""
    lines = text_of(listing).strip().splitlines() if listing.is_file() else []
    return lines if lines and "," not in lines[0] else []
