"""Running totals of a job. They keep nothing for each frame."""

import math
from dataclasses import dataclass, field

from passerby import boxes
from passerby.labels.results import Result


@dataclass
class Visitors:
    """The tracked people of one video or camera."""

    most_at_once: int = 0
    seconds_in_view: float = 0.0
    """From each person's first sighting to their last, added up."""
    _last_seen: dict[int, float] = field(default_factory=dict)

    @property
    def seen(self) -> int:
        return len(self._last_seen)

    def add(self, time: float, ids: list[int]) -> None:
        self.most_at_once = max(self.most_at_once, len(ids))
        for person in ids:
            self.seconds_in_view += time - self._last_seen.get(person, time)
            self._last_seen[person] = time


@dataclass
class Summary:
    images: int = 0
    videos: set[str] = field(default_factory=set)
    frames: int = 0
    detections: int = 0
    reused: int = 0
    """Inputs that an earlier run had finished."""
    failed: int = 0
    moved: bool = False
    """Whether something moved in a video before anyone was found in it."""
    heights: set[tuple[int, bool]] = field(default_factory=set)
    """Of the pictures, each with whether it was a video's."""
    shortest: float = math.inf
    """The height of the shortest person found."""
    visitors: dict[str, Visitors] = field(default_factory=dict)

    def add(self, result: Result) -> None:
        self.detections += len(result.detections)
        self.heights.add((result.size[1], result.time is not None))
        self.shortest = boxes.sizes(result.detections.xyxy).min(initial=self.shortest)
        if result.time is None:
            self.images += 1
            return
        self.frames += 1
        self.videos.add(result.source)
        if (ids := result.detections.track_id) is not None:
            self.visitors.setdefault(result.source, Visitors()).add(result.time, ids.tolist())
