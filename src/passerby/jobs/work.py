"""The work on one input. Local threads and cluster workers both run exactly this."""

import copy
import errno
import hashlib
import math
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from passerby.arrays import Pixels
from passerby.detection.camera import Camera
from passerby.detection.stillness import Glimpse
from passerby.detection.zones import Zones
from passerby.detections import Detections, Frame
from passerby.errors import PasserbyError
from passerby.io.addresses import public_name
from passerby.io.drawing import annotated, save_picture
from passerby.io.images import as_rgb, image_size
from passerby.io.outputs import Output
from passerby.io.stills import Warn
from passerby.io.view import AS_STORED, View
from passerby.jobs.inputs import Input, Kind
from passerby.jobs.notes import Movement, Note
from passerby.labels.results import Result
from passerby.redaction import scrubbed

if TYPE_CHECKING:
    from passerby.detection.detector import Detector

_GLIMPSES = 0.5  # seconds apart
_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # every other input would meet it too


@dataclass(frozen=True, slots=True)
class Task:
    index: int
    """Its place among the inputs, which is the order of the results."""
    input: Input
    annotation: Output | None = None
    """Where its annotated picture or video goes."""


@dataclass(frozen=True, slots=True)
class Finished:
    error: str | None = None
    warnings: tuple[str, ...] = ()
    """What was amiss with the input, short of an error. They do not name it."""


Finding = Result | Note
Event = tuple[int, Finding | Finished]  # a task's index, with each of its findings and then its end
Frames = Generator[Frame, None, None]


@dataclass(frozen=True)
class Job:
    """What to do to every input. `count` and `find` add to it."""

    detector: "Detector"
    zones: Zones | None = None
    fixed_camera: bool = False
    track: bool = False
    min_duration: float = 0.0
    every: int = 1
    view: View = AS_STORED

    def fingerprint(self) -> str:
        """Differs whenever the results could."""
        detector = self.detector
        settings = (
            (code_fingerprint(), detector.model.fingerprint),
            (detector.min_height, detector.max_height, detector.threshold),
            (self.fixed_camera, self.track, self.min_duration, self.every, self.view),
            (type(self).__name__, self._own_settings()),
        )
        return hashlib.sha256(repr(settings).encode()).hexdigest()[:24]

    def _own_settings(self) -> object:
        return self.zones and self.zones.fingerprint()

    def still_has(self, notes: Iterable[Note]) -> bool:
        """Whether the files that an earlier run's notes speak of are there."""
        return True

    def events(self, task: Task, threads: int) -> Generator[Event, None, None]:
        """The task's results, then its end. Whatever one input raises ends its task, and not the job."""
        detector = copy.copy(self.detector)
        detector.threads = threads
        process = self._image if task.input.kind is Kind.IMAGE else self._video
        warnings: list[str] = []
        error = None
        try:
            with closing(process(detector, task, warnings.append)) as results:
                for result in results:
                    yield task.index, result
        except Exception as failure:
            if isinstance(failure, OSError) and failure.errno in _OUT_OF_ROOM:
                raise
            reason = _explained(failure).removeprefix(f"{public_name(task.input.source)}: ")
            error = f"{task.input.name}: {reason}"
        yield task.index, Finished(error, tuple(warnings))

    def _image(self, detector: "Detector", task: Task, warn: Warn) -> Generator[Finding, None, None]:
        item, path = task.input, str(task.input.source)
        # Given the path, the detector decodes a JPEG no larger than it needs to.
        pixels = self.view.apply(as_rgb(path)) if self.view else None
        size = image_size(path) if pixels is None else (pixels.shape[1], pixels.shape[0])
        found = detector.detect(path if pixels is None else pixels, zones=self.zones)
        if doubt := self.view.doubt(*size):
            warn(doubt)
        if task.annotation:
            picture = self.drawn(as_rgb(path) if pixels is None else pixels, found)
            with task.annotation as output, output.writing():
                save_picture(picture, output.path)
        yield Result(item.name, item.image_id, size, found, category_id=item.category_id)

    def _video(self, detector: "Detector", task: Task, warn: Warn) -> Generator[Finding, None, None]:
        from passerby.io.encoding import filming
        from passerby.io.video import read_frames

        is_file = task.input.kind is Kind.VIDEO  # a camera has no end at which to tell, so it logs at once
        decoded = read_frames(
            task.input.source,
            every=self.every,
            view=self.view,
            warn=warn if is_file else None,
            ahead=detector.threads != 1,
        )
        camera = detector.camera(
            fixed=self.fixed_camera, track=self.track, zones=self.zones, min_duration=self.min_duration
        )
        viewing = self._viewing(task)
        with closing(decoded), closing(viewing.frames(camera, decoded)) as frames, ExitStack() as stack:
            film = stack.enter_context(filming(task.annotation)) if task.annotation else None
            try:
                for frame in frames:
                    yield from viewing.notes(frame)
                    if film:
                        film(viewing.drawn(frame), frame.time)
                    yield Result(
                        task.input.name, frame.number, frame.size, frame.detections, frame.time, frame.clock
                    )
            except PasserbyError:  # the recording is cut short; what came before the cut still counts
                yield from viewing.last_notes()
                raise
            yield from viewing.last_notes()

    def _viewing(self, task: Task) -> "Viewing":
        return Viewing(self)

    def drawn(self, pixels: Pixels, found: Detections) -> Image.Image:
        return annotated(pixels, found, zone=self.zones.mask(*pixels.shape[:2]) if self.zones else None)


class Viewing:
    """A job's pass through one video: whatever needs its pixels, which never leave the worker."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._glimpse: Glimpse | None = None
        self._next_look = 0.0  # never, once there is nothing more to tell

    def frames(self, camera: Camera, decoded: Frames) -> Frames:
        return camera.follow(decoded)

    def notes(self, frame: Frame) -> Iterable[Note]:
        if len(frame.detections):
            self._next_look = math.inf
        elif frame.time >= self._next_look:
            moved = self._glimpse is not None and not self._glimpse.matches(frame.image)
            self._glimpse = Glimpse(
                frame.image, self._job.detector.height_range(len(frame.image), video=True)[0]
            )
            self._next_look = math.inf if moved else frame.time + _GLIMPSES
            yield from [Movement()] * moved

    def last_notes(self) -> Iterable[Note]:
        return ()

    def drawn(self, frame: Frame) -> Image.Image:
        return self._job.drawn(frame.image, frame.detections)


def _explained(error: Exception) -> str:
    if isinstance(error, PasserbyError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return scrubbed(f"failed unexpectedly, with {type(error).__name__}: {error}")


@cache
def code_fingerprint() -> str:
    """A hash of the package's source, which notices changes that a version number would not."""
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()
