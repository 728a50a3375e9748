from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.io.addresses import as_source, escaped, is_webcam, public_name


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://admin:secret@cam:554/live", "rtsp://cam:554/live"),
        ("rtsp://admin:se/cr#e?t@x@cam/live", "rtsp://cam/live"),
        ("rtsp://me@example.org:123/secret@cam/live", "rtsp://cam/live"),
        ("rtsp://admin:se/cr&e=t@cam/live", "rtsp://cam/live"),
        ("rtsp://secret@cam", "rtsp://cam"),
        ("https://cam/live.m3u8?t=secret#secret", "https://cam/live.m3u8"),
        ("http://cam:81/video?user=me@example.org&pwd=se@cret", "http://cam:81/video"),
        ("http://cam?token=se@cret", "http://cam"),
        (
            "rtsp://a:secret@cam/monitor?channel=2&subtype=0&key=1234",
            "rtsp://cam/monitor?channel=2&subtype=0",
        ),
        ("rtsp://cam/user=admin_password=secret_channel=1_stream=0.sdp", "rtsp://cam/?channel=1&stream=0"),
        ("http://cam/clips/walk@2x.mp4", "http://cam/clips/walk@2x.mp4"),
        (Path("rtsp://admin:secret@cam/live"), "...@cam/live"),
        ("rtsp//admin:secret@cam/live", "...@cam/live"),
        ("admin:secret@cam/live", "...@cam/live"),
        ("clips/walk@2x.mp4", "clips/walk@2x.mp4"),
        (0, "webcam 0"),
    ],
)
def test_public_names(address, name):
    assert public_name(address) == name


@given(st.text("abc123/?#@:&;!$ ", min_size=1))
def test_no_password_survives(password):
    assert public_name(f"rtsp://admin:{password}@cam/live") == "rtsp://cam/live"


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("rtsp://admin:a#b/c@d@cam/live", "rtsp://admin:a%23b%2Fc%40d@cam/live"),
        ("rtsp://admin:a%23b@cam/live", "rtsp://admin:a%23b@cam/live"),
        ("http://cam:81/walk@2x.mp4", "http://cam:81/walk@2x.mp4"),
        ("http://cam:81/video?user=me@example.org", "http://cam:81/video?user=me@example.org"),
    ],
)
def test_escaping(typed, parsed):
    assert escaped(typed) == parsed


def test_a_number_is_a_webcam_unless_it_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("1").mkdir()
    assert [is_webcam(as_source(text)) for text in ("0", "1", "/dev/video2")] == [True, False, True]
