"""The detector that users call."""

from __future__ import annotations

import math
import os
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from passerby import boxes
from passerby.arrays import Pixels
from passerby.detection import fusion, limits, search
from passerby.detection.fixed_camera import FixedCamera
from passerby.detection.model import Model
from passerby.detection.proposal import whole_frame
from passerby.detection.pyramid import Pyramid
from passerby.detection.tracking import MIN_DURATION, tracked
from passerby.detection.zones import Zones
from passerby.detections import Detections, Frame
from passerby.errors import PasserbyError
from passerby.io.images import as_rgb, read_reduced
from passerby.workers import available_cores, in_order

DEFAULT_MIN_HEIGHT = 12
SHORTEST_SHARE = 1 / 60  # of the image's height: bounds the default work on huge photographs
LEAST_MIN_HEIGHT = 5
FULL_DETAIL = 64  # pixels of a person's height beyond which no model sees more


class Detector:
    """Finds people. One detector can be shared between threads, and pickled.

    Args:
        model: a `Model` or the path of one; by default the bundled model.
        min_height, max_height: the range of heights to search, in pixels. By default the model's own range,
            or else from 12 px (a 60th of the image's height where that is more) to the whole image.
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

    def height_range(self, image_height: int) -> tuple[float, float]:
        """The least and greatest height searched in an image of this height."""
        own = self.model.settings
        low = self.min_height or own.min_height or max(DEFAULT_MIN_HEIGHT, SHORTEST_SHARE * image_height)
        high = self.max_height or own.max_height or math.inf
        if low > high:  # one was asked for, and the other's default gives way
            low, high = (low, math.inf) if self.min_height else (min(DEFAULT_MIN_HEIGHT, high / 1.5), high)
        return low, min(high, max(image_height, low))

    def detect(self, image: Any, *, zones: Any = None) -> Detections:
        """The people in a path, a PIL image, or an RGB or grey array; with `zones`, only those in one."""
        if zones is None and isinstance(image, str | os.PathLike):
            pixels, (width, height) = read_reduced(
                image, lambda rows: self.height_range(rows)[0] / FULL_DETAIL
            )
            shrink = round(height / len(pixels))
            found = self._find(pixels, *np.divide(self.height_range(height), shrink))
            return replace(found, xyxy=boxes.clipped(found.xyxy * shrink, width, height))
        pixels = as_rgb(image)
        zones = None if zones is None else Zones.of(zones)
        return self._find(pixels, *self.height_range(len(pixels)), zones)

    def detect_video(
        self,
        source: Any,
        *,
        fixed_camera: bool = False,
        zones: Any = None,
        track: bool = False,
        every: int = 1,
        min_duration: float = MIN_DURATION,
    ) -> Iterator[Frame]:
        """Each frame of a file, stream or webcam, with its people.

        Args:
            fixed_camera: the camera does not move, so skip what is unchanged and drop static false alarms.
            zones: polygons or a mask; only people whose feet are inside are reported.
            track: give each person a `track_id`, and leave out those seen for under `min_duration` seconds.
            every: take one frame in so many.
        """
        from passerby.io.video import read_frames

        zones = None if zones is None else Zones.of(zones)
        camera = FixedCamera() if fixed_camera else None
        frames = self._in_frames(read_frames(source, every=every), zones, camera)
        return tracked(frames, threshold=self.threshold, min_duration=min_duration) if track else frames

    def _in_frames(
        self, frames: Generator[Frame, None, None], zones: Zones | None, camera: FixedCamera | None
    ) -> Iterator[Frame]:
        def detected(frame: Frame, threads: int) -> Frame:
            found = self._find(frame.image, *self.height_range(len(frame.image)), zones, camera, threads)
            return replace(frame, detections=found)

        threads = self.threads or available_cores()
        with closing(frames):
            for frame in frames:
                # A frame to each thread is faster, unless frames depend on one another or cannot wait.
                if threads > 1 and camera is None and frame.clock is None:
                    yield from in_order(partial(detected, threads=1), chain([frame], frames), threads)
                else:
                    yield detected(frame, threads)

    def _find(
        self,
        pixels: Pixels,
        low: float,
        high: float,
        zones: Zones | None = None,
        camera: FixedCamera | None = None,
        threads: int | None = None,
    ) -> Detections:
        model, (rows, columns) = self.model, pixels.shape[:2]
        if model.proposer is not None and (
            rows < model.proposer.window.rows or columns < model.proposer.window.columns
        ):
            return Detections.empty()
        high = high if high < rows else math.inf  # someone who fills the frame may reach past it
        pyramid = Pyramid(pixels, threads or self.threads or available_cores())
        perspective = model.settings.perspective
        if perspective is not None and not limits.applies(perspective, rows, columns):
            perspective = None

        areas = camera.focus(pyramid, low, high) if camera else whole_frame(rows, columns, low, high)
        if zones:
            areas = limits.shared(areas, limits.within_mask(zones.mask(rows, columns), low, high))
        if perspective:
            areas = limits.shared(areas, limits.within_perspective(perspective, rows, columns, low, high))

        found = search.examined(model, pyramid, low, high, areas, camera.admit if camera else None)
        if perspective:
            found = found[limits.fits_perspective(perspective, found.boxes, rows)]
        odds = search.log_odds(model, found)
        if camera:
            odds = camera.weigh(found.boxes, odds)
            found, odds = found[np.isfinite(odds)], odds[np.isfinite(odds)]
        found, odds = search.merged(model, found, odds)
        if camera:
            found = replace(found, boxes=camera.steadied(found.boxes))
            camera.remember(found.boxes, odds)

        people = Detections(boxes.clipped(found.boxes, columns, rows), fusion.confidence(odds))
        wanted = (people.confidence >= self.threshold) & (boxes.areas(people.xyxy) > 0)
        return people[wanted & zones.contains(people.xyxy, rows, columns) if zones else wanted]
