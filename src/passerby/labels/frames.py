"""What the formats that label video share: which frames are labelled, and where their pixels are."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Integers
from passerby.errors import PasserbyError
from passerby.labels.collector import Collector, Entry
from passerby.labels.labelled import Size
from passerby.labels.locate import folded, stem_of
from passerby.labels.pixels import frame_size
from passerby.labels.plausibility import MAX_FRAME, frame_range
from passerby.labels.sequences import places_in_sequences


@dataclass(frozen=True)
class Footage:
    """The video, or folder of frames, that one label file describes."""

    labels: Path
    name: str
    """The sequence's name. A video or folder of this name is preferred to any other."""
    home: Path
    """The folder in which to look first."""
    alone: bool = True
    """False when it is one of several, so that a video of another name cannot be meant."""
    first_number: int = 1
    """The number in the name of the first frame's image, by the format's custom."""
    size: Size | None = None


def labelled_frames(file: Path, with_boxes: np.ndarray, length: int | None = None) -> list[int]:
    """The frames that were looked at, given those with a box: a format of rows cannot list an empty frame.

    Frames between the first and the last count as empty, unless most labelled frames stand alone,
    which means that only a sample was labelled.
    """
    frames = np.unique(with_boxes)
    if len(odd := frames[(frames < 1) | (frames > MAX_FRAME) | (frames % 1 != 0)]):
        raise PasserbyError(f"{file} has a frame {odd[0]:g}, but frames count from 1 to {MAX_FRAME:,}")
    numbers = frames.astype(int).tolist()
    if not numbers or (np.diff(frames) == 1).sum() < (len(frames) - 1) / 2:
        return numbers
    first, last = (1, max(length, numbers[-1])) if length else (numbers[0], numbers[-1])
    return list(frame_range(first, last, file))


def add_frames(into: Collector, footage: Footage, frames: Sequence[int], xyxy: Boxes) -> "FrameIndex":
    """Add `frames`, which ascend and count from 1. The labelled boxes help to tell between videos."""
    stills = _stills(into, footage, frames)
    video, size = (None, None) if stills else _video(into, footage, xyxy)
    if not stills and not video and not into.why_missing:
        into.why_missing = f"cannot find the frames or the video of {footage.name}"
    first, into.has_frames = len(into.entries), True
    for frame in frames:
        path = stills.get(frame, video)
        name = f"{footage.name}/{stills[frame].name if frame in stills else f'{frame:06d}'}"
        into.add_image(Entry(name, path, footage.size or size, frame, footage.name, frame, video is not None))
    return FrameIndex(np.array(frames, int), first)


@dataclass(frozen=True)
class FrameIndex:
    frames: Integers
    first: int

    def images(self, frames: np.ndarray) -> Integers:
        """The collector's index for each frame number."""
        return self.first + np.searchsorted(self.frames, frames)


def _stills(into: Collector, footage: Footage, frames: Sequence[int]) -> dict[int, Path]:
    """Each frame's image: in order if there is one for each, and otherwise by the number in its name."""
    locator, short_name = into.locator, footage.name.rpartition("/")[2]
    home = footage.home
    if locator.given:
        folders = [
            locator.given / name / inner for name in (footage.name, short_name) for inner in ("img1", "")
        ]
        folders += [locator.given / "img1", locator.given] if footage.alone else []
    else:
        roots = [*locator.image_folders(home), home.parent / "sequences"]
        folders = [home / "img1", *(root / short_name for root in roots)]
        folders += [home / name for name in ("images", "img", "frames")] if footage.alone else []
    paths = next(filter(None, map(locator.images_in, folders)), [])
    if not paths and footage.alone and not locator.videos(home):
        paths = locator.images_in(home)

    places = dict(zip(paths, places_in_sequences([path.name for path in paths]), strict=True))
    numbered = {number: path for path, (_, number) in places.items() if number is not None}
    if list(frames) == list(range(1, len(paths) + 1)) and len(numbered) in (0, len(paths)):
        return dict(enumerate([numbered[number] for number in sorted(numbered)] or paths, 1))
    if len(numbered) < sum(number is not None for _, number in places.values()):
        into.why_missing = f"{paths[0].parent} holds more than one series of frames"
        return {}
    first = 0 if 0 in numbered else footage.first_number
    return {number + 1 - first: path for number, path in numbered.items()}


def _video(into: Collector, footage: Footage, xyxy: Boxes) -> tuple[Path | None, Size | None]:
    home = footage.home
    videos = into.locator.videos(home, home / "videos", home.parent / "videos")
    names = {stem_of(folded(name)).rpartition("/")[2] for name in (footage.name, footage.labels.stem)}
    videos = [video for video in videos if folded(video.stem) in names] or (videos if footage.alone else [])
    sizes = {video: frame_size(video) for video in videos}
    fitting = [video for video, size in sizes.items() if size is None or _fits(xyxy, size, footage.size)]
    if len(fitting) == 1:
        return fitting[0], sizes[fitting[0]]
    if videos:
        listed = ", ".join(video.name for video in (fitting or videos)[:5])
        into.why_missing = (
            f"the labels could be for any of {listed}" if fitting else f"the boxes do not fit {listed}"
        )
    return None, None


def _fits(xyxy: Boxes, size: Size, stated: Size | None) -> bool:
    if stated is not None:
        return size == stated
    return (boxes.centres(xyxy) <= size).all(axis=1).sum() >= 0.75 * len(xyxy)
