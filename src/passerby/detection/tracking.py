"""Ids that last from frame to frame: OC-SORT, from the `trackers` package, and a minimum duration."""

import itertools
from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace

import numpy as np

from passerby.arrays import Boxes
from passerby.boxes import iou
from passerby.detections import Detections, Frame
from passerby.errors import PasserbyError, import_extra

MIN_DURATION = 0.5  # seconds
_PATIENCE = 2.0  # seconds for which a hidden person keeps their id
_BOX_MARGIN = 0.3  # a far person is so narrow that one step can take them clear of their last box
_LEAST_OVERLAP = 0.2
_PROBATION = 2  # sightings for which OC-SORT leaves a new track unnamed
_HELD_BYTES = 256 * 2**20


@dataclass(eq=False)
class _Track:
    first_seen: float
    last_seen: float
    id: int = 0  # until it has lasted long enough


@dataclass(frozen=True, eq=False)
class _Sightings:
    """One frame's boxes, and the track of each as far as is known yet."""

    time: float
    boxes: Boxes
    tracks: list[_Track | None]


class _Tracker:
    def __init__(self, min_duration: float) -> None:
        trackers = import_extra("trackers", "track", "tracking")
        self._tracker = trackers.OCSORTTracker(
            lost_track_buffer=round(30 * _PATIENCE),  # counted in 30ths of a second
            high_conf_det_threshold=0,
            minimum_consecutive_frames=_PROBATION,
            minimum_iou_threshold=_LEAST_OVERLAP,
            iou=trackers.BIoU(_BOX_MARGIN),
        )
        self._min_duration = min_duration
        self._ids = itertools.count(1)
        self._open: dict[int, _Track] = {}
        self._recent: deque[_Sightings] = deque(maxlen=_PROBATION)
        self._shape: tuple[int, ...] | None = None

    def update(self, frame: Frame) -> _Sightings:
        found = frame.detections
        self._shape = self._shape or frame.image.shape
        # Tracked in the first frame's pixels, so that a change of resolution keeps the ids.
        boxes = found.xyxy * np.tile(np.divide(self._shape[1::-1], frame.image.shape[1::-1]), 2)
        asked = Detections(boxes, found.confidence).to_supervision()
        asked.data = {"row": np.arange(len(found))}
        answer = self._tracker.update(asked, timestamp=frame.time)

        sightings = _Sightings(frame.time, boxes, [None] * len(found))
        for row, key in sorted(zip(answer.data.get("row", ()), answer.tracker_id.tolist(), strict=True)):
            if key >= 0:
                track = sightings.tracks[row] = self._open.setdefault(key, _Track(frame.time, frame.time))
                self._trace_back(track, boxes[row])
                track.last_seen = frame.time
                if not track.id and frame.time - track.first_seen >= self._min_duration - 1e-6:
                    track.id = next(self._ids)
        self._recent.appendleft(sightings)
        self._open = {key: t for key, t in self._open.items() if frame.time - t.last_seen < 2 * _PATIENCE}
        return sightings

    def _trace_back(self, track: _Track, box: Boxes) -> None:
        """Give a track the sightings that went unnamed when it began, or came back into view."""
        for earlier in self._recent:
            if track in earlier.tracks:
                return
            overlaps = iou(box[None], earlier.boxes)[0] * [owner is None for owner in earlier.tracks]
            if not overlaps.any():
                return
            row = int(overlaps.argmax())
            earlier.tracks[row], box = track, earlier.boxes[row]
            track.first_seen = min(track.first_seen, earlier.time)


def tracked(
    frames: Iterable[Frame], *, threshold: float, min_duration: float = MIN_DURATION
) -> Generator[Frame, None, None]:
    """The frames with only the people who reach `threshold` and stay `min_duration` seconds, with ids from 1.

    A recording's frames are held back for that long, so that tracks are reported from their start.
    Live frames are never held.
    """
    if not 0 <= min_duration < np.inf:
        raise PasserbyError(f"min_duration must be 0 seconds or more, not {min_duration}")
    tracker = _Tracker(min_duration)
    held: deque[tuple[Frame, _Sightings]] = deque()
    try:
        for frame in frames:
            frame = replace(frame, detections=frame.detections[frame.detections.confidence >= threshold])
            held.append((frame, tracker.update(frame)))
            while held and (
                frame.clock is not None
                or (frame.time - held[0][0].time > min_duration and len(held) > _PROBATION)
                or len(held) * frame.image.nbytes > _HELD_BYTES
            ):
                yield _numbered(*held.popleft())
    except PasserbyError:  # the recording is cut short; the frames before the cut still count
        yield from itertools.starmap(_numbered, held)
        raise
    yield from itertools.starmap(_numbered, held)


def _numbered(frame: Frame, sightings: _Sightings) -> Frame:
    ids = np.array([track.id if track else 0 for track in sightings.tracks], np.int64)
    return replace(frame, detections=replace(frame.detections, track_id=ids)[ids > 0])
