"""`count`, `find` and `serve` on inputs as large as users' are."""

import io
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import requests
from PIL import Image

import passerby
from benchmarks.common import (
    NEAR,
    Table,
    command,
    data,
    duration,
    empty_frames,
    exhaust,
    labelled,
    mosaic,
    seconds,
    sized,
    write_video,
)
from passerby.io.video import read_frames

RATE, STILLS, CLIENTS = 10, 12, 8


def _an_hour(folder: Path) -> Path:
    """Twenty seconds of people every ten minutes. Two short pieces are encoded, and then copied."""
    empty = write_video(folder / "empty.ts", empty_frames(20 * RATE), RATE)
    people = (frame.image for frame in islice(read_frames(data() / NEAR.video), 20 * RATE))
    busy = write_video(folder / "busy.ts", people, RATE)
    (hour := folder / "hour.ts").write_bytes(
        b"".join(piece.read_bytes() for piece in ([empty] * 29 + [busy]) * 6)
    )
    return hour


def uploads() -> list[bytes]:
    encoded = []
    for pixels in labelled(NEAR.folder)[1][::4]:
        Image.fromarray(sized(pixels, 640, 480)).save(file := io.BytesIO(), "JPEG", quality=90)
        encoded.append(file.getvalue())
    return encoded


@contextmanager
def serving(*options: str) -> Iterator[Callable[[bytes], Any]]:
    """A function that posts a picture to a server of our own."""
    line = [Path(sys.executable).with_name("passerby"), "serve", "--port", "0", *options]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            url = next(word for said in server.stderr for word in said.split() if word.startswith("http"))
            yield lambda upload: requests.post(
                url, {"api_key": ""}, files={"image": upload}
            ).raise_for_status()
        finally:
            server.send_signal(signal.SIGINT)


def workloads() -> Table:
    def row(name: str, api: Callable[[], Any], *line: Any) -> list[str]:
        finished = command(*line)
        return [name, duration(seconds(api, 1)), duration(finished.seconds), f"{finished.megabytes:.0f} MB"]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        hour, stills = _an_hour(folder), folder / "stills"
        stills.mkdir()
        large = Image.fromarray(mosaic(5472, 3648))
        for index in range(STILLS):
            large.save(stills / f"{index}.jpg", quality=90 - index)
        rows = [
            [
                f"Decoding an hour of 768x576 H.264 at {RATE} frames a second",
                duration(seconds(lambda: exhaust(read_frames(hour)), 1)),
                "",
                "",
            ],
            row(
                "`count` on that hour, which has two minutes of people",
                partial(passerby.count, hour),
                "count",
                hour,
            ),
            row("`find` on the same", partial(passerby.find, hour), "find", hour, "-o", folder / "visits"),
            row(
                f"`find` on {STILLS} stills of 20 megapixels, full of people",
                partial(passerby.find, stills),
                "find",
                stills,
                "-o",
                folder / "found",
            ),
        ]
    pictures, detector = uploads() * 20, passerby.Detector(threads=1)
    with serving() as post, ThreadPoolExecutor(CLIENTS) as clients:
        times = [
            seconds(lambda call=call: exhaust(clients.map(call, pictures)), 1)
            for call in (detector.detect, post)
        ]
    rows.append(
        [f"`serve`: {len(pictures)} JPEGs of 640x480 from {CLIENTS} clients", *map(duration, times), ""]
    )
    return [["Two threads, default options", "API", "Command", "Command's memory"], *rows]
