"""Frames that follow one another: what is remembered from each to the next."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from passerby.arrays import Pixels
from passerby.detection.fixed_camera import FixedCamera
from passerby.detection.zones import Zones
from passerby.detections import Detections, Frame
from passerby.errors import PasserbyError
from passerby.io.encoded import is_encoded
from passerby.io.images import as_rgb
from passerby.tracking.tracker import FAINT, MIN_DURATION, Tracker
from passerby.workers import in_order

__all__ = ["FRAME_RATE", "MIN_DURATION", "Camera", "frames_of"]

FRAME_RATE = 25.0  # frames a second, where they come without times

# One frame's people down to a confidence, on so many threads.
Search = Callable[[Pixels, float, Zones | None, FixedCamera | None, int], Detections]


class Camera:
    """Finds people in the frames of one camera, in their order. `Detector.camera` makes one."""

    def __init__(
        self,
        search: Search,
        *,
        threshold: float,
        threads: int,
        fixed: bool = False,
        track: bool = False,
        zones: Any = None,
        bgr: bool = False,
        min_duration: float = MIN_DURATION,
    ) -> None:
        self._search, self._threshold, self._threads, self._bgr = search, threshold, threads, bgr
        self._zones = None if zones is None else Zones.of(zones)
        self._fixed = FixedCamera() if fixed else None
        self._tracker = Tracker(threshold, min_duration, self._zones) if track else None
        if track:  # people are followed while they are faint, and while they are outside the zones
            self._threshold, self._zones = min(threshold, FAINT), None
        self._number, self._time = 0, -1 / FRAME_RATE

    @property
    def fixed(self) -> bool:
        """Set it to False while the camera pans. When it is True again, the scene is learned anew."""
        return self._fixed is not None

    @fixed.setter
    def fixed(self, fixed: bool) -> None:
        self._fixed = (self._fixed or FixedCamera()) if fixed else None

    def detect(self, frame: Any, time: float | None = None) -> Detections:
        """The people in the next frame, which is anything that `Detector.detect` takes.

        `time` is in seconds, from any origin. Without it, frames are a 25th of a second apart.
        """
        time = self._time + 1 / FRAME_RATE if time is None else time
        if not math.isfinite(time) or (self._number and time < self._time):
            raise PasserbyError(f"a frame's time must be finite and never go back, not {time:g} s")
        found = self._searched(Frame(self._number + 1, time, _pixels(frame, self._bgr)), self._threads)
        self._number, self._time = found.number, time
        return (self._tracker.update(found) if self._tracker else found).detections

    def follow(self, frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
        """Each frame with its people. Unlike `detect`, this may look ahead in a recording."""
        found = self._all_searched(frames)
        return self._tracker.follow(found) if self._tracker else found

    def _searched(self, frame: Frame, threads: int) -> Frame:
        found = self._search(frame.image, self._threshold, self._zones, self._fixed, threads)
        return replace(frame, detections=found)

    def _all_searched(self, frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
        independent = not self.fixed
        with closing(frames):
            for frame in frames:
                # A frame to each thread is faster, unless frames depend on one another or cannot wait.
                if self._threads > 1 and independent and frame.clock is None:
                    rest = chain([frame], frames)
                    yield from in_order(partial(self._searched, threads=1), rest, self._threads)
                else:
                    yield self._searched(frame, self._threads)


def frames_of(
    source: Any, *, every: int = 1, bgr: bool = False, frame_rate: float = FRAME_RATE, ahead: bool = True
) -> Generator[Frame, None, None]:
    """Frames 1, 1 + every, ... of a file, stream or webcam, or of any iterable of images or `Frame`s."""
    if isinstance(source, str | os.PathLike | int):
        from passerby.io.video import read_frames

        return read_frames(source, every=every, ahead=ahead)
    one_image = isinstance(source, np.ndarray) and (source.ndim < 3 or source.shape[2:] in ((3,), (4,)))
    if one_image or is_encoded(source) or not isinstance(source, Iterable):
        raise PasserbyError(
            "a video must be a path, an address, a webcam's number or an iterable of frames, "
            f"not {'one image' if one_image else type(source).__name__}"
        )
    if every < 1:
        raise PasserbyError(f"every must be 1 or more, not {every}")
    if not 0 < frame_rate < math.inf:
        raise PasserbyError(f"the frame rate must be above 0, not {frame_rate:g}")

    def framed(index: int, item: Any) -> Frame:
        if isinstance(item, Frame):
            return replace(item, image=_pixels(item.image, bgr))
        # Copied, because frames are held for a while and a capture loop may fill one buffer again.
        return Frame(index + 1, index / frame_rate, _pixels(item, bgr).copy())

    return (framed(index, item) for index, item in enumerate(source) if index % every == 0)


def _pixels(image: Any, bgr: bool) -> Pixels:
    """Only arrays can be in OpenCV's order: files and PIL images say what their channels are."""
    if bgr and isinstance(image, np.ndarray) and image.shape[2:] in ((3,), (4,)):
        image = image[..., 2::-1]
    return as_rgb(image)
