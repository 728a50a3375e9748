"""The detector that users call."""

from __future__ import annotations

import math
import os
from collections.abc import Generator
from dataclasses import replace
from typing import Any

from passerby import boxes
from passerby.arrays import Pixels
from passerby.detection import fusion
from passerby.detection.camera import FRAME_RATE, MIN_DURATION, Camera, frames_of
from passerby.detection.fixed_camera import FixedCamera
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid
from passerby.detection.scope import Scope
from passerby.detection.zones import Zones
from passerby.detections import Detections, Frame
from passerby.errors import PasserbyError
from passerby.io.encoded import is_encoded
from passerby.io.images import as_rgb, read_reduced
from passerby.workers import available_cores

DEFAULT_MIN_HEIGHT = 12
SHORTEST_SHARE = 1 / 60  # of a video's height: keeps the default work on large frames near real time
LEAST_MIN_HEIGHT = 5
FULL_DETAIL = 64  # pixels of a person's height beyond which no model sees more


class Detector:
    """Finds people. One detector can be shared between threads, and pickled.

    Args:
        model: a `Model` or the path of one; by default the bundled model.
        min_height, max_height: the range of heights to search, in pixels. By default the model's own range,
            or else from 12 px (in video, a 60th of the frame's height if that is more) to the whole image.
        threshold: the least confidence to report. 0 keeps every merged candidate.
        threads: how many work on one image; by default one for each core. Results do not depend on it.
    """

    def __init__(
        self,
        model: Model | str | os.PathLike[str] | None = None,
        *,
        min_height: float | None = None,
        max_height: float | None = None,
        threshold: float = 0.5,
        threads: int | None = None,
    ) -> None:
        for name, height in (("least", min_height), ("greatest", max_height)):
            if height is not None and not height >= LEAST_MIN_HEIGHT:
                raise PasserbyError(
                    f"the {name} height must be {LEAST_MIN_HEIGHT} px or more, not {height:g}"
                )
        if min_height == math.inf:
            raise PasserbyError("the least height must be finite")
        if min_height is not None and max_height is not None and min_height > max_height:
            raise PasserbyError(
                f"the least height, {min_height:g} px, is above the greatest, {max_height:g} px"
            )
        if not 0 <= threshold <= 1:
            raise PasserbyError(f"the threshold must be between 0 and 1, not {threshold:g}")
        if threads is not None and threads < 1:
            raise PasserbyError(f"the number of threads must be 1 or more, not {threads}")
        self.model = (
            model if isinstance(model, Model) else Model.bundled() if model is None else Model.load(model)
        )
        self.min_height, self.max_height, self.threshold, self.threads = (
            min_height,
            max_height,
            threshold,
            threads,
        )

    def height_range(self, image_height: int, *, video: bool = False) -> tuple[float, float]:
        """The least and greatest height searched in a still, or a video's frame, of this height."""
        own = self.model.settings
        usual = max(DEFAULT_MIN_HEIGHT, SHORTEST_SHARE * image_height) if video else DEFAULT_MIN_HEIGHT
        low = self.min_height or own.min_height or usual
        high = self.max_height or own.max_height or math.inf
        if low > high:  # one was asked for, and the other's default gives way
            low, high = (low, math.inf) if self.min_height else (min(DEFAULT_MIN_HEIGHT, high / 1.5), high)
        return low, min(high, max(image_height, low))

    def detect(self, image: Any, *, zones: Any = None) -> Detections:
        """The people in an image; with `zones`, only those in one.

        The image is a path, encoded bytes, an open file, a PIL image, or an RGB or grey array.
        """
        if zones is None and is_encoded(image):
            pixels, (width, height) = read_reduced(
                image, lambda rows: self.height_range(rows)[0] / FULL_DETAIL
            )
            shrink, (low, high) = round(height / len(pixels)), self.height_range(height)
            found = self._find(pixels, low / shrink, high / shrink, self.threshold)
            return replace(found, xyxy=boxes.clipped(found.xyxy * shrink, width, height))
        pixels = as_rgb(image)
        zones = None if zones is None else Zones.of(zones)
        return self._find(pixels, *self.height_range(len(pixels)), self.threshold, zones)

    def camera(
        self,
        *,
        fixed: bool = False,
        track: bool = False,
        zones: Any = None,
        bgr: bool = False,
        min_duration: float = MIN_DURATION,
    ) -> Camera:
        """An object whose `detect` takes one camera's frames, one at a time.

        Args:
            fixed: the camera does not move, so skip what is unchanged and drop static false alarms.
            track: give each person a `track_id`, and leave out those seen for under `min_duration` seconds.
            zones: polygons or a mask; only people whose feet are inside are reported.
            bgr: arrays are in OpenCV's order of channels.
        """
        return Camera(
            self._in_frame,
            threshold=self.threshold,
            threads=self.threads or available_cores(),
            fixed=fixed,
            track=track,
            zones=zones,
            bgr=bgr,
            min_duration=min_duration,
        )

    def detect_video(
        self,
        source: Any,
        *,
        fixed_camera: bool = False,
        zones: Any = None,
        track: bool = False,
        every: int = 1,
        min_duration: float = MIN_DURATION,
        bgr: bool = False,
        frame_rate: float = FRAME_RATE,
    ) -> Generator[Frame, None, None]:
        """Each frame of a file, stream, webcam or iterable of frames, with its people.

        Args:
            every: take one frame in so many.
            frame_rate: frames a second, for an iterable of images. `Frame`s bring their own times.
            fixed_camera, zones, track, min_duration, bgr: as for `camera`.
        """
        camera = self.camera(fixed=fixed_camera, track=track, zones=zones, min_duration=min_duration)
        return camera.follow(
            frames_of(source, every=every, bgr=bgr, frame_rate=frame_rate, ahead=self.threads != 1)
        )

    def _in_frame(
        self, pixels: Pixels, threshold: float, zones: Zones | None, fixed: FixedCamera | None, threads: int
    ) -> Detections:
        """A `Camera`'s search. A tracker asks for fainter people than it reports."""
        low, high = self.height_range(len(pixels), video=True)
        return self._find(pixels, low, high, threshold, zones, fixed, threads)

    def _find(
        self,
        pixels: Pixels,
        low: float,
        high: float,
        threshold: float,
        zones: Zones | None = None,
        camera: FixedCamera | None = None,
        threads: int | None = None,
    ) -> Detections:
        rows, columns = pixels.shape[:2]
        scope = Scope(
            self.model, Pyramid(pixels, threads or self.threads or available_cores()), low, high, zones
        )
        found, odds = camera.people_in(scope) if camera else scope.people()
        if not len(found):
            return Detections.empty()
        people = Detections(boxes.clipped(found, columns, rows), fusion.confidence(odds))
        wanted = (people.confidence >= threshold) & (boxes.areas(people.xyxy) > 0)
        return people[wanted & zones.contains(people.xyxy, rows, columns) if zones else wanted]
