import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from passerby import Detections, Frame, PasserbyError
from passerby.detection.tracking import tracked

IMAGE = np.zeros((100, 200, 3), np.uint8)


def scene(*people, count=30):
    """Each person maps a frame's index to (left edge, confidence), or to None when unseen."""
    for index in range(count):
        seen = np.array([place for person in people if (place := person(index))], float).reshape(-1, 2)
        boxes = seen[:, :1] * [1, 0, 1, 0] + [0, 40, 6, 55]
        yield Frame(index + 1, index / 10, IMAGE, Detections(boxes, seen[:, 1]))


def ids(frames, min_duration=0.5):
    return [
        frame.detections.track_id.tolist()
        for frame in tracked(frames, threshold=0.5, min_duration=min_duration)
    ]


def walker(index):
    return 10 + 3 * index, 0.9


def test_a_recording_reports_tracks_from_their_first_frame():
    assert ids(scene(walker, lambda index: (190 - 2 * index, 0.8))) == [[1, 2]] * 30


def test_live_frames_are_never_held_back():
    source = scene(walker)
    frames = tracked((replace(f, clock=datetime.now()) for f in source), threshold=0.5, min_duration=0.5)
    assert [len(next(frames).detections) for _ in range(7)] == [0] * 5 + [1] * 2
    assert next(source).number == 8


def test_brief_detections_are_dropped_and_use_up_no_id():
    flicker = lambda index: (150, 0.9) if index < 3 else None  # noqa: E731
    late = lambda index: walker(index) if index >= 10 else None  # noqa: E731
    assert ids(scene(flicker, late)) == [[]] * 10 + [[1]] * 20
    assert ids(scene(flicker, late), min_duration=0) == [[1]] * 3 + [[]] * 7 + [[2]] * 20


def test_a_track_does_not_settle_on_weak_clutter():
    behind_a_post = lambda index: walker(index) if index < 10 else (37, 0.2)  # noqa: E731
    assert ids(scene(behind_a_post)) == [[1]] * 10 + [[]] * 20


def test_an_id_outlasts_a_second_out_of_sight():
    hidden = lambda index: None if 12 <= index < 22 else walker(index)  # noqa: E731
    assert ids(scene(hidden)) == [[1]] * 12 + [[]] * 10 + [[1]] * 8


def test_an_id_outlasts_a_change_of_resolution():
    def doubled(frame):
        found = replace(frame.detections, xyxy=frame.detections.xyxy * 2)
        return replace(frame, image=np.zeros((200, 400, 3), np.uint8), detections=found)

    assert ids(doubled(frame) if frame.number > 15 else frame for frame in scene(walker)) == [[1]] * 30


def test_frames_before_damage_are_not_lost():
    def damaged():
        yield from scene(walker, count=10)
        raise PasserbyError("cut short")

    frames = []
    with pytest.raises(PasserbyError, match="cut short"):
        frames.extend(tracked(damaged(), threshold=0.5))
    assert len(frames) == 10


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "trackers", None)
    with pytest.raises(PasserbyError, match="'track' extra"):
        ids(scene(walker))
