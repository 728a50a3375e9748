"""`find` as a job. Workers write the pictures, and the run lists them."""

import hashlib
import logging
import re
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PIL import Image

from passerby.answers import pictures, tables
from passerby.answers.events import (
    COLUMNS,
    LEAST_CONFIDENCE,
    Event,
    Visitors,
    candidates,
    in_order,
    up_to_date,
)
from passerby.answers.scene import Scene
from passerby.answers.webhook import Webhook
from passerby.arrays import Pixels
from passerby.detection.detector import Detector
from passerby.detection.zones import Zones
from passerby.detections import Frame
from passerby.io.exif import capture_of
from passerby.io.images import as_rgb
from passerby.io.outputs import Output, discard
from passerby.io.stills import Warn
from passerby.jobs.inputs import Input, Kind
from passerby.jobs.notes import Caution, Note
from passerby.jobs.sinks import RewrittenFile
from passerby.jobs.watching import Starts, Watching
from passerby.jobs.work import Finding, Finished, Job, Task, Viewing
from passerby.labels.results import Result

log = logging.getLogger(__name__)

CROPS, PICTURES = "crops", "pictures"
_OUR_NAME = re.compile(r".*-[0-9a-f]{12}\.jpg")


@dataclass(frozen=True)
class FindJob(Job):
    scene: Scene = field(default_factory=Scene)
    folder: Path = Path()
    still_threshold: float = LEAST_CONFIDENCE
    overwrite: bool = False

    @cached_property
    def named_zones(self) -> dict[str, Zones]:
        return self.scene.fitted_zones()

    def _own_settings(self) -> object:
        return self.scene.fingerprint(), self.still_threshold

    def still_has(self, notes: Iterable[Note]) -> bool:
        events = up_to_date(note for note in notes if isinstance(note, Event))
        return all((self.folder / file).is_file() for event in events for file in (event.crop, event.picture))

    def _viewing(self, task: Task) -> Viewing:
        return _Finding(self, task.input)

    def _image(self, detector: Detector, task: Task, warn: Warn) -> Generator[Finding, None, None]:
        detector.threshold, path = self.still_threshold, str(task.input.source)
        (result,) = super()._image(detector, task, warn)
        assert isinstance(result, Result)
        if len(result.detections):
            pixels = self.view.apply(as_rgb(path))
            # Labels can point at the photograph itself, unless the boxes are in corrected pixels.
            whole = pictures.jpeg(Image.fromarray(pixels)) if self.view else pictures.preview(pixels)
            picture = self.kept(task.input, PICTURES, whole)
            for event in candidates(pixels, result.detections, capture_of(path), self.named_zones):
                yield replace(
                    event, snapshot=b"", crop=self.kept(task.input, CROPS, event.snapshot), picture=picture
                )
        yield result

    def kept(self, item: Input, subfolder: str, jpeg: bytes) -> str:
        """Write a picture under a name made from its content, so that no run or worker takes another's."""
        stem = re.sub(r"[^\w]+", "-", Path(item.name).stem).strip("-")[:40] or "picture"
        digest = hashlib.sha256(item.name.encode(errors="replace") + jpeg).hexdigest()[:12]
        name = f"{subfolder}/{stem}-{digest}.jpg"
        output = Output(self.folder / name, sources=[item.source], overwrite=self.overwrite)
        if not (output.path.is_file() and output.path.read_bytes() == jpeg):
            with output, output.writing():
                output.path.write_bytes(jpeg)
        return name


class _Finding(Watching):
    def __init__(self, job: FindJob, item: Input) -> None:
        super().__init__(job)
        self._keep, self._visitors = partial(job.kept, item), Visitors(job.named_zones)
        self._files: dict[Any, tuple[str, str]] = {}

    def notes(self, frame: Frame) -> Iterable[Note]:
        yield from super().notes(frame)
        yield from self._filed(self._visitors.add(frame))

    def last_notes(self) -> Iterable[Note]:
        return self._filed(self._visitors.finish())

    def _filed(self, reports: Iterable[tuple[Event, Pixels | None]]) -> Iterable[Event]:
        for event, pixels in reports:
            if pixels is not None:
                whole = pictures.jpeg(Image.fromarray(pixels))
                self._files[event.key] = self._keep(CROPS, event.snapshot), self._keep(PICTURES, whole)
            crop, picture = self._files[event.key]
            yield replace(event, snapshot=b"", crop=crop, picture=picture)


class FindSink:
    """Lists the events in `events.csv` and a gallery, and posts each video's to a webhook."""

    uses_stdout = False

    def __init__(
        self,
        job: FindJob,
        inputs: Sequence[Input],
        folder: Path,
        *,
        start: str | None = None,
        webhook: Webhook | None = None,
    ) -> None:
        self._job, self._inputs, self._starts, self._webhook = job, inputs, Starts(inputs, start), webhook
        self.home: Path | None = folder / "events.csv"
        self.written: list[Path] = []
        claim = partial(Output, sources={item.origin for item in inputs}, overwrite=job.overwrite)
        self._files = [
            RewrittenFile(claim(folder / name), content, self.written)
            for name, content in (("events.csv", self._table), ("index.html", self._gallery))
        ]
        self.outputs = [file.output for file in self._files]
        self._events: dict[Any, Event] = {}
        self._begun: set[int] = set()
        self._completed = 0

    @property
    def events(self) -> list[Event]:
        return in_order(self._events.values())

    def write(self, task: Task, finding: Finding) -> None:
        item = task.input
        if isinstance(finding, Caution):
            log.warning("%s: %s", item.name, finding.text)
        elif isinstance(finding, Event):
            event = replace(finding, source=item.name).begun_at(self._starts.of(item))
            if self._webhook and event.start is not None and event.key not in self._events:
                self._post(self._webhook, event)
            self._events[event.key] = event
        if isinstance(finding, Event) or task.index not in self._begun:
            self._begun.add(task.index)
            for file in self._files:
                file.is_stale = True

    def finish(self, task: Task, end: Finished | None) -> None:
        self._completed += task.input.kind is not Kind.STREAM and end is not None and not end.error

    def pulse(self) -> None:
        for file in self._files:
            file.refresh()

    def close(self) -> None:
        with ExitStack() as stack:
            for part in filter(None, (self._webhook, *reversed(self._files))):
                stack.callback(part.close)
        if self._completed == len(self._inputs):
            self._discard_unlisted()

    def _post(self, webhook: Webhook, event: Event) -> None:
        with suppress(FileNotFoundError):  # a better one took its place in an earlier run
            event = replace(event, snapshot=(self._job.folder / event.crop).read_bytes())
        webhook.post(event)

    def _table(self) -> bytes:
        text = tables.header(COLUMNS) + tables.lines(COLUMNS, (event.row() for event in self.events))
        return text.encode(errors="surrogateescape")

    def _gallery(self) -> bytes:
        from passerby.answers.pages.gallery import gallery

        stills = [item for item in self._inputs if item.kind is Kind.IMAGE and not self._job.view]
        originals = {item.name: Path(str(item.source)) for item in stills}
        total = len(self._inputs)
        searched = (
            self._inputs[0].name if total == 1 else f"{len(self._begun):,} of {total:,} inputs searched"
        )
        return gallery(self.events, self._job.folder, originals, searched)

    def _discard_unlisted(self) -> None:
        """An earlier run's crops would pass for this one's."""
        listed = {file for event in self._events.values() for file in (event.crop, event.picture)}
        for subfolder in (CROPS, PICTURES):
            for path in (self._job.folder / subfolder).glob("*.jpg"):
                if f"{subfolder}/{path.name}" not in listed and _OUR_NAME.fullmatch(path.name):
                    discard(path)
