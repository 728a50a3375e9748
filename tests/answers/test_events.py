import io
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from passerby.answers import pictures
from passerby.answers.events import Visitors
from passerby.answers.scene import scene_of
from tests.answers.made_up_tracks import frames, hidden, walk

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def reports(video, zones=None):
    """Each report, with the time of the frame that brought it and whether it has a new snapshot."""
    visitors, made = Visitors(scene_of(None, zones=zones).zones), []
    for frame in video:
        made += [(event, frame.time, pixels is not None) for event, pixels in visitors.add(frame)]
    return made + [(event, None, pixels is not None) for event, pixels in visitors.finish()]


def spans(made):
    return list({(event.track_id, event.start): (event.start, event.end) for event, _, _ in made}.values())


def test_each_visit_is_one_event():
    first, second = hidden(walk((1, 50, 200), (12, 350, 200)), 3, 8), walk((15, 50, 200), (20, 90, 200))
    assert spans(reports(frames(first, second, seconds=20))) == [(1, 11.9), (15, 19.9)]


def test_coming_back_much_later_is_another_visit():
    assert spans(reports(frames(hidden(walk((0, 50, 200), (50, 90, 200)), 5, 45), seconds=50, step=1))) == [
        (0, 4),
        (45, 49),
    ]


def test_the_snapshot_is_the_surest_whole_view_and_names_its_zone():
    def surer(frame):
        confidence = {0.0: 0.99, 2.0: 0.95}.get(frame.time, 0.8)  # at first the frame's edge cuts them
        return replace(frame, detections=replace(frame.detections, confidence=np.array([confidence, 0.5])))

    people = walk((0, 10, 200), (4, 210, 200)), walk((0, 300, 100), (4, 300, 100))
    event = reports(map(surer, frames(*people, seconds=4)), {"path": [(100, 150), (150, 150), (120, 290)]})[
        0
    ][0]
    assert (event.time, event.xyxy, event.zone, event.others) == (
        2,
        (100, 150, 120, 200),
        "path",
        ((290, 50, 310, 100),),
    )
    assert Image.open(io.BytesIO(event.snapshot)).size == (pictures.CROP, pictures.CROP)


def test_a_live_visit_is_reported_as_it_starts_and_with_few_snapshots():
    def live(frame):
        found = replace(frame.detections, confidence=frame.detections.confidence * (0.6 + frame.time / 100))
        return replace(frame, detections=found, clock=NOON + timedelta(seconds=frame.time))

    made = reports(map(live, frames(walk((1, 50, 200), (21, 350, 200)), seconds=30)))
    assert made[0][1] == 1 and made[0][0].clock == NOON + timedelta(seconds=1)
    assert sum(is_new for _, _, is_new in made) == 2 and len(made) <= 12
    last, when, _ = made[-1]
    assert (last.time, last.end_clock, when) == (
        20.9,
        NOON + timedelta(seconds=20.9),
        pytest.approx(23, abs=0.11),
    )


@given(st.integers(0, 380), st.integers(0, 90), st.integers(4, 400), st.integers(4, 100))
def test_a_crop_shows_the_box_where_it_says(left, top, width, height):
    box, pixels = (
        (left, top, min(left + width, 400), min(top + height, 100)),
        np.zeros((100, 400, 3), np.uint8),
    )
    pixels[box[1] : box[3], box[0] : box[2]] = 255
    x, y, side = pictures.surroundings(box, (400, 100))
    bright = Image.open(io.BytesIO(pictures.crop(pixels, box))).convert("L").point(lambda level: level > 128)
    assert np.multiply(bright.getbbox(), side / pictures.CROP) == pytest.approx(
        np.subtract(box, (x, y) * 2), abs=2
    )
