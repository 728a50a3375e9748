"""`count` as a job. Workers only track, so a rerun with other lines needs no new search."""

import logging
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PIL import Image

from passerby.answers import tables
from passerby.answers.counts import Backdrop, BackdropPicker, Counts
from passerby.answers.overlay import Scoreboard
from passerby.answers.scene import Scene
from passerby.answers.tally import COLUMNS, LONGEST_INTERVAL, Period, Tally
from passerby.detections import Frame
from passerby.errors import PasserbyError
from passerby.io.outputs import Output
from passerby.io.writers import Layout, StreamWriter
from passerby.jobs.inputs import Input
from passerby.jobs.notes import Caution, Note
from passerby.jobs.sinks import GrowingFile, RewrittenFile
from passerby.jobs.watching import Starts, Watching
from passerby.jobs.work import Finding, Finished, Job, Task, Viewing
from passerby.labels.results import Result

log = logging.getLogger(__name__)

_LAYOUT = Layout(partial(tables.lines, COLUMNS), tables.header(COLUMNS))


@dataclass(frozen=True)
class CountJob(Job):
    scene: Scene = field(default_factory=Scene)
    draws: bool = False
    """Whether videos are annotated, which makes the work depend on the scene."""

    def _own_settings(self) -> object:
        return self.draws and self.scene.fingerprint()

    def _viewing(self, task: Task) -> Viewing:
        return _Counting(self)


class _Counting(Watching):
    def __init__(self, job: CountJob) -> None:
        super().__init__(job)
        self._scene, self._backdrops = job.scene, BackdropPicker()
        self._board: Scoreboard | None = None

    def notes(self, frame: Frame) -> Iterable[Note]:
        # Fitted here too, so that a video which the scene does not fit fails alone, and at once.
        self._board = self._board or Scoreboard(Tally(self._scene.on(*frame.size), LONGEST_INTERVAL))
        yield from super().notes(frame)
        if backdrop := self._backdrops.pick(frame):
            yield backdrop

    def drawn(self, frame: Frame) -> Image.Image:
        assert self._board
        self._board.tally.add(frame.time, frame.size, frame.detections)
        return self._board.drawn_on(super().drawn(frame))


class CountSink:
    """Counts the tracks, into a CSV file or standard output, and a report."""

    def __init__(
        self,
        counts: Counts,
        inputs: Sequence[Input],
        output: Path | None,
        report: Path | None = None,
        *,
        start: str | None = None,
        overwrite: bool = False,
    ) -> None:
        self._counts, self._starts = counts, Starts(inputs, start)
        self.home, self.uses_stdout = output or report, output is None
        self.written: list[Path] = []
        claim = partial(Output, sources={item.origin for item in inputs}, overwrite=overwrite)
        self._file = GrowingFile(claim(output), _LAYOUT, self.written) if output else None
        self._report = RewrittenFile(claim(report), counts.report, self.written) if report else None
        self._stream = None if output else StreamWriter(sys.stdout.buffer, _LAYOUT)
        self.outputs = [file.output for file in (self._file, self._report) if file]
        self._tallies: dict[Input, Tally] = {}
        self._pictured: Input | None = None

    def write(self, task: Task, finding: Finding) -> None:
        item = task.input
        if isinstance(finding, Result):
            if item not in self._tallies:
                self._begin(item, finding.size)
            assert finding.time is not None
            if done := self._tallies[item].add(finding.time, finding.size, finding.detections, finding.clock):
                self._give(item, done)
        elif isinstance(finding, Backdrop) and self._pictured in (None, item):
            self._counts.backdrop, self._pictured = finding, item
        elif isinstance(finding, Caution):
            log.warning("%s: %s", item.name, finding.text)
            self._caution(f"{item.name}: {finding.text}")

    def finish(self, task: Task, end: Finished | None) -> None:
        if tally := self._tallies.pop(task.input, None):
            self._give(task.input, tally.finish())
        if end is None:
            self._caution(f"{task.input.name}: counting was stopped before the end")
        else:
            for trouble in filter(
                None, [end.error, *(f"{task.input.name}: {text}" for text in end.warnings)]
            ):
                self._caution(trouble)

    def pulse(self) -> None:
        if self._report:
            self._report.refresh()

    def close(self) -> None:
        with ExitStack() as stack:
            for file in (self._report, self._file):
                if file:
                    stack.callback(file.close)
            while self._tallies:
                item, tally = self._tallies.popitem()
                self._give(item, tally.finish())

    def _begin(self, item: Input, size: tuple[int, int]) -> None:
        try:
            self._tallies[item] = self._counts.tally(item.name, size, self._starts.of(item))
        except PasserbyError as error:  # its tracks are from a run with another scene
            raise PasserbyError(f"{item.name}: {error}") from error
        self._give(item, [])

    def _give(self, item: Input, periods: list[Period]) -> None:
        rows = self._counts.take(periods)
        self._outdate_report()
        if self._file:
            self._file.write(item, rows)
        elif self._stream:
            self._stream.write(rows)

    def _caution(self, text: str) -> None:
        self._counts.warnings.append(text)
        self._outdate_report()

    def _outdate_report(self) -> None:
        if self._report and self._counts.periods:
            self._report.is_stale = True
