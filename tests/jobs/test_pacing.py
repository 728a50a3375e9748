import json
import os
import socket
import sys
from datetime import UTC, datetime

import pytest

from passerby import Detections
from passerby.jobs import pacing
from passerby.labels.results import FORMATS, Result

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is unread")


def frame(camera, number, *, live=True):
    return Result(
        camera, number, (8, 8), Detections.empty(), number / 25, datetime.now(UTC) if live else None
    )


def socket_pair():
    return [end.detach() for end in socket.socketpair()]


def frames_read(monkeypatch, period, channel=os.pipe, *, live=True):
    """What a reader gets that looks once in `period` frames, from two cameras, on a made-up clock."""
    ours, theirs = channel()
    reads = []
    with os.fdopen(ours, "rb", 0) as reader, os.fdopen(theirs, "wb") as stream:
        pacer = pacing.Pacer(stream, FORMATS["jsonl"])
        for number in range(1, 101):
            monkeypatch.setattr(pacing, "monotonic", lambda now=number / 25: now)
            for camera in ("door", "yard"):
                pacer.write(frame(camera, number, live=live))
            pacer.pass_on()
            if number % period == 0:
                reads.append([json.loads(line)["frame"] for line in reader.read(1 << 16).splitlines()])
    return reads


@pytest.mark.parametrize("channel", [os.pipe, socket_pair])
def test_a_slow_reader_gets_each_cameras_newest_frame_and_never_a_backlog(monkeypatch, caplog, channel):
    assert frames_read(monkeypatch, 20, channel) == [[number] * 2 for number in (1, 21, 41, 61, 81)]
    assert caplog.text.count("read too slowly") == 1


@pytest.mark.parametrize(("period", "live", "last"), [(1, True, 100), (4, True, 97), (20, False, 100)])
def test_a_prompt_reader_and_a_recording_lose_nothing(monkeypatch, period, live, last):
    reads = frames_read(monkeypatch, period, live=live)
    assert [number for read in reads for number in read[::2]] == list(range(1, last + 1))


def test_a_reader_that_has_gone_is_not_waited_for():
    ours, theirs = os.pipe()
    with os.fdopen(theirs, "wb", 0) as stream:
        pacer = pacing.Pacer(stream, FORMATS["jsonl"])
        pacer.write(frame("door", 1))
        pacer.pass_on()
        os.close(ours)
        pacer.write(frame("door", 2))
        with pytest.raises(BrokenPipeError):
            pacer.pass_on()
