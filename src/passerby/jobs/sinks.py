"""Where a run's findings go. Files are opened late, so that a run which reads nothing leaves them alone."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from time import monotonic
from typing import Any, Protocol

from passerby.io.files import atomic_write
from passerby.io.outputs import Output
from passerby.io.writers import FileWriter, Layout
from passerby.jobs import destinations
from passerby.jobs.inputs import Input
from passerby.jobs.pacing import Pacer
from passerby.jobs.work import Finding, Finished, Task
from passerby.labels.results import Format, Result

_LEAST_PAUSE = 2.0  # seconds between two versions of a file that is written whole
_PAUSE_TO_WORK = 100  # so that rewriting a file that has grown large takes a hundredth of the time


class Sink(Protocol):
    """Gets each file's findings in turn, and the cameras' as they come."""

    home: Path | None
    """The file beside which the record of finished work is kept."""
    uses_stdout: bool
    outputs: list[Output]
    written: list[Path]

    def write(self, task: Task, finding: Finding) -> None: ...

    def finish(self, task: Task, end: Finished | None) -> None:
        """`end` is None for an input that was interrupted, or never begun."""

    def pulse(self) -> None:
        """Called often, with or without findings."""

    def close(self) -> None: ...


class ResultSink:
    """`detect`'s result files, or standard output. Each is open only while its inputs are being written."""

    def __init__(
        self, inputs: Sequence[Input], output: Path | None, format: Format, *, overwrite: bool = False
    ) -> None:
        self.home, self.uses_stdout, self._format = output, output is None, format
        self._paths = destinations.result_paths(inputs, output, format)
        self._inputs_left = Counter(self._paths)
        self.written: list[Path] = []
        self._files = {
            path: GrowingFile(Output(path, overwrite=overwrite), format.layout, self.written)
            for path in self._inputs_left
            if path
        }
        for path, item in zip(self._paths, inputs, strict=True):
            if path:
                self._files[path].output.sources.add(item.origin)
        self._stream: Pacer | None = None
        self.outputs = [file.output for file in self._files.values()]

    def write(self, task: Task, finding: Finding) -> None:
        if not isinstance(finding, Result):
            return
        if path := self._paths[task.index]:
            self._files[path].write(task.input, finding)
        else:
            self._stream = self._stream or Pacer(sys.stdout.buffer, self._format)
            self._stream.write(finding)

    def finish(self, task: Task, end: Finished | None) -> None:
        """Close a file after its last input, or an archive of videos would run out of file handles."""
        path = self._paths[task.index]
        self._inputs_left[path] -= 1
        if path and not self._inputs_left[path]:
            self._files.pop(path).close()

    def pulse(self) -> None:
        if self._stream:
            self._stream.pass_on()

    def close(self) -> None:
        with ExitStack() as stack:
            for sink in filter(None, [self._stream, *self._files.values()]):
                stack.callback(sink.close)


class GrowingFile:
    """A file that is appended to. Its name joins `written` when it is made."""

    def __init__(self, output: Output, layout: Layout, written: list[Path]) -> None:
        self.output, self._layout, self._written = output, layout, written
        self._stack = ExitStack()
        self._writer: FileWriter | None = None
        self._origins: set[str | int] = set()

    def write(self, item: Input, result: Any) -> None:
        if self._writer is None:
            self._stack.enter_context(self.output)
            with self.output.writing():
                self._writer = self._stack.enter_context(closing(FileWriter(self.output.name, self._layout)))
            self._written.append(self.output.name)
        self._origins.add(item.origin)
        with self.output.writing():
            self._writer.write(result)

    def close(self) -> None:
        self.output.sources &= self._origins  # an input that gave nothing can be deleted without loss
        self._stack.close()


class RewrittenFile:
    """A file that is written whole: now and then while the work goes on, and at its end."""

    def __init__(self, output: Output, content: Callable[[], bytes], written: list[Path]) -> None:
        self.output, self._content, self._written = output, content, written
        self._stack: ExitStack | None = None
        self._due = monotonic() + _LEAST_PAUSE
        self.is_stale = False

    def refresh(self) -> None:
        if monotonic() >= self._due:
            self._write()

    def close(self) -> None:
        try:
            self._write()
        finally:
            if self._stack:
                self._stack.close()

    def _write(self) -> None:
        if not self.is_stale:
            return
        started, content = monotonic(), self._content()
        if self._stack is None:
            self._stack = ExitStack()
            self._stack.enter_context(self.output)
        with self.output.writing(), atomic_write(self.output.path) as temporary:
            temporary.write_bytes(content)
        if self.output.name not in self._written:
            self._written.append(self.output.name)
        self.is_stale = False
        self._due = monotonic() + max(_LEAST_PAUSE, _PAUSE_TO_WORK * (monotonic() - started))
