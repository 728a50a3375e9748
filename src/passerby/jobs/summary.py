"""Running totals of a job. They take no more memory for a longer video."""

from dataclasses import dataclass, field

from passerby.io.results import Result


@dataclass
class Visitors:
    """The tracked people of one video or camera."""

    seen: int = 0
    most_at_once: int = 0
    seconds_in_view: float = 0.0
    """Added up over people."""
    _time: float = 0.0
    _present: int = 0

    def add(self, time: float, ids: list[int]) -> None:
        self.seen = max([self.seen, *ids])  # ids count from 1 without gaps
        self.most_at_once = max(self.most_at_once, len(ids))
        self.seconds_in_view += (time - self._time) * min(len(ids), self._present)
        self._time, self._present = time, len(ids)


@dataclass
class Summary:
    images: int = 0
    videos: set[str] = field(default_factory=set)
    frames: int = 0
    detections: int = 0
    reused: int = 0
    """Inputs that an earlier run had finished."""
    failed: int = 0
    image_heights: set[int] = field(default_factory=set)
    visitors: dict[str, Visitors] = field(default_factory=dict)

    def add(self, result: Result) -> None:
        self.detections += len(result.detections)
        self.image_heights.add(result.size[1])
        if result.time is None:
            self.images += 1
            return
        self.frames += 1
        self.videos.add(result.source)
        if (ids := result.detections.track_id) is not None:
            self.visitors.setdefault(result.source, Visitors()).add(result.time, ids.tolist())
