"""Frames from video files, network streams and webcams."""

import logging
import os
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from time import monotonic

from passerby.detections import Frame
from passerby.errors import PasserbyError
from passerby.feeds import Feed
from passerby.io.addresses import Source, as_source, is_stream, is_webcam, public_name
from passerby.io.conversion import Converter
from passerby.io.decoding import Decoder
from passerby.io.stills import Warn, count_stills, read_stills
from passerby.io.view import AS_STORED, View

log = logging.getLogger(__name__)

FIRST_RETRY, LONGEST_RETRY = 0.5, 30.0  # seconds
_FRAMES_AHEAD = 4
_GRACE = 1.0  # seconds. A read from a stalled camera ends only at its timeout
_UNSET_CLOCK = 2001  # a camera whose clock was never set dates its files 1904, 1970 or 2000

Frames = Generator[Frame, None, None]


def read_frames(
    source: Source, *, every: int = 1, view: View = AS_STORED, warn: Warn | None = None, ahead: bool = True
) -> Frames:
    """Frames 1, 1 + every, ... of a file, a stream's address or a webcam's number.

    A live source never ends. It reconnects when lost, and gives only its newest frame to a slow consumer.
    A recording that is cut short raises `PasserbyError` after its last good frame.

    Args:
        view: corrects pictures that are squeezed or turned.
        warn: is told of damage that was passed over, and the like. By default that is logged.
        ahead: decode in another thread. Anything but a file always is.
    """
    if every < 1:
        raise PasserbyError(f"every must be 1 or more, not {every}")
    source = as_source(source)
    warn = warn or partial(log.warning, "%s: %s", public_name(source))

    feed = Feed[Frame](_FRAMES_AHEAD, _GRACE, is_perishable=lambda frame: frame.clock is not None)

    def decoded() -> Frames:
        with closing(_frames(source, every, view, warn, feed.stop)) as frames:
            for index, frame in enumerate(frames):
                if not index and (doubt := view.doubt(*frame.image.shape[1::-1])):
                    warn(doubt)
                yield frame

    return decoded() if not ahead and os.path.isfile(str(source)) else feed.items(decoded())  # noqa: PTH113 (long names)


def count_frames(source: Source) -> int | None:
    """About how many frames a recording has, from its header."""
    if (path := _path_of(source)) and (count := count_stills(path)):
        return count
    with Decoder(source) as decoder:
        return decoder.length


def recorded_at(source: Source) -> datetime | None:
    """When a file says that it was recorded, in this machine's time zone."""
    if (path := _path_of(source)) and path.is_file():  # a pipe cannot be opened twice
        with suppress(ValueError, OverflowError), Decoder(source) as decoder:
            clock = datetime.fromisoformat(decoder.creation_time)
            if clock.year >= _UNSET_CLOCK:
                return clock.replace(tzinfo=clock.tzinfo or UTC).astimezone()
    return None


def _path_of(source: Source) -> Path | None:
    return None if is_stream(source) or is_webcam(source) else Path(str(source))


def _frames(source: Source, every: int, view: View, warn: Warn, stop: threading.Event) -> Frames:
    if (path := _path_of(source)) and (stills := read_stills(path, every, warn)):
        yield from (Frame(number, time, view.apply(pixels)) for number, time, pixels in stills)
        return
    # A first connection that fails is more likely a wrong address than an outage, so it is not retried.
    with Decoder(source) as decoder:
        if not decoder.live:
            convert = Converter(decoder.pixel_aspect, view)
            for number, time, picture in decoder.pictures(warn):
                if stop.is_set():
                    return
                if (number - 1) % every == 0:
                    yield Frame(number, time, convert(picture, time))
            return
        camera = _Camera(every, view, warn, stop)
        yield from camera.frames(decoder)

    delay = FIRST_RETRY
    while not stop.is_set():
        log.warning("%s: no picture; connecting again in %g s", decoder.name, delay)
        if stop.wait(delay):
            return
        seen = camera.number
        try:
            decoder = Decoder(source)
        except PasserbyError as error:
            log.info("%s", error)
        else:
            with decoder:
                yield from camera.frames(decoder)
        delay = FIRST_RETRY if camera.number > seen else min(2 * delay, LONGEST_RETRY)


class _Camera:
    """Numbers and times that run on from one connection to the next."""

    def __init__(self, every: int, view: View, warn: Warn, stop: threading.Event) -> None:
        self._every, self._view, self._warn, self._stop = every, view, warn, stop
        self._started: float | None = None
        self._time = 0.0
        self.number = 0

    def frames(self, decoder: Decoder) -> Frames:
        convert, offset = Converter(decoder.pixel_aspect, self._view), None
        for _, stamp, picture in decoder.pictures(self._warn):
            now = monotonic()
            self._started = self._started or now
            elapsed = now - self._started
            if offset is None:
                offset = max(elapsed, self._time + decoder.interval) if self.number else 0.0
            self._time = elapsed if decoder.untimed else offset + stamp
            self.number += 1
            # HLS arrives seconds at a time. Played at its own pace, the frames are not dropped as stale.
            if self._stop.wait(min(self._time - elapsed, 1) if decoder.format == "hls" else 0):
                return
            if (self.number - 1) % self._every == 0:
                time = round(self._time, 6)
                yield Frame(self.number, time, convert(picture, time), clock=datetime.now().astimezone())
