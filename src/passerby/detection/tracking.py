"""Ids that last from frame to frame: ByteTrack, from the `trackers` package, and a minimum duration."""

import itertools
from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace

import numpy as np

from passerby.boxes import iou
from passerby.detections import Detections, Frame
from passerby.errors import PasserbyError, import_extra

MIN_DURATION = 0.5  # seconds
_PATIENCE = 2.0  # seconds for which a hidden person keeps their id
_GRACE = 1.0  # seconds for which weak detections alone keep a track going
_FORGOTTEN = _GRACE + 2 * _PATIENCE  # by when ByteTrack has surely dropped it
_BOX_MARGIN = 0.3  # a far person is so narrow that one step can take them clear of their last box
_HELD_BYTES = 256 * 2**20


@dataclass(eq=False)
class _Track:
    first_seen: float
    last_sure: float
    box: np.ndarray
    id: int = 0  # until it has lasted long enough


class _Tracks:
    """Says which track each detection belongs to, and numbers the tracks that have lasted."""

    def __init__(self, threshold: float, min_duration: float) -> None:
        trackers = import_extra("trackers", "track", "tracking")
        self._tracker = trackers.ByteTrackTracker(
            lost_track_buffer=round(30 * _PATIENCE),  # counted in 30ths of a second
            track_activation_threshold=threshold,
            high_conf_det_threshold=threshold,
            iou=trackers.BIoU(_BOX_MARGIN),
        )
        self._threshold, self._min_duration = threshold, min_duration
        self._ids = itertools.count(1)
        self._open: dict[int, _Track] = {}
        self._unclaimed: list[_Track] = []
        self._shape: tuple[int, ...] | None = None

    def update(self, frame: Frame) -> list[_Track | None]:
        found = frame.detections
        self._shape = self._shape or frame.image.shape
        # Tracked in the first frame's pixels, so that a change of resolution keeps the ids.
        boxes = found.xyxy * np.tile(np.divide(self._shape[1::-1], frame.image.shape[1::-1]), 2)
        sure = found.confidence >= self._threshold
        # Left to live on weak detections, a track settles on the lamp post that its person walked behind.
        doubted = [track.box for track in self._open.values() if frame.time - track.last_sure > _GRACE]
        rows = np.flatnonzero(sure | (iou(boxes, np.reshape(doubted, (-1, 4))) == 0).all(axis=1))
        asked = Detections(boxes[rows], found.confidence[rows]).to_supervision()
        asked.data = {"row": rows}
        answer = self._tracker.update(asked, timestamp=frame.time)

        tracks: list[_Track | None] = [None] * len(found)
        unclaimed = []
        for row, key in zip(answer.data.get("row", ()), answer.tracker_id.tolist(), strict=True):
            if key >= 0:
                if key not in self._open:
                    self._open[key] = self._claim(boxes[row], frame.time)
                track = tracks[row] = self._open[key]
                track.box = boxes[row]
                if not sure[row]:
                    continue
                track.last_sure = frame.time
                # Weak detections carry a track on, but only a confident one can prove that it has lasted.
                if not track.id and frame.time - track.first_seen >= self._min_duration - 1e-6:
                    track.id = next(self._ids)
            elif sure[row]:
                track = tracks[row] = _Track(frame.time, frame.time, boxes[row])
                unclaimed.append(track)
        self._unclaimed = unclaimed
        self._open = {k: t for k, t in self._open.items() if frame.time - t.last_sure < _FORGOTTEN}
        return tracks

    def _claim(self, box: np.ndarray, time: float) -> _Track:
        """ByteTrack names a track on its second sighting. Find the first, in the frame before."""
        if self._unclaimed:
            overlaps = iou(box[None], np.array([track.box for track in self._unclaimed]))[0]
            if overlaps.max() > 0:
                return self._unclaimed.pop(int(overlaps.argmax()))
        return _Track(time, time, box)


def tracked(
    frames: Iterable[Frame], *, threshold: float, min_duration: float = MIN_DURATION
) -> Generator[Frame, None, None]:
    """The frames with only the people who stay `min_duration` seconds, numbered from 1 in `track_id`.

    A detection under `threshold` can continue a track but not start one. A recording's frames are held
    back for that long, so that tracks are reported from their start. Live frames are never held.
    """
    if not 0 <= min_duration < np.inf:
        raise PasserbyError(f"min_duration must be 0 seconds or more, not {min_duration}")
    tracks = _Tracks(threshold, min_duration)
    held: deque[tuple[Frame, list[_Track | None]]] = deque()
    try:
        for frame in frames:
            held.append((frame, tracks.update(frame)))
            while held and (
                frame.clock is not None
                or frame.time - held[0][0].time > min_duration
                or len(held) * frame.image.nbytes > _HELD_BYTES
            ):
                yield _numbered(*held.popleft())
    except PasserbyError:  # the recording is cut short; the frames before the cut still count
        yield from itertools.starmap(_numbered, held)
        raise
    yield from itertools.starmap(_numbered, held)


def _numbered(frame: Frame, tracks: list[_Track | None]) -> Frame:
    ids = np.array([track.id if track else 0 for track in tracks], np.int64)
    return replace(frame, detections=replace(frame.detections, track_id=ids)[ids > 0])
