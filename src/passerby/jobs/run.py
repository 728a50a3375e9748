"""One run of a job: skip what is finished, share out the rest, and write results in the inputs' order."""

import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from passerby.errors import PasserbyError
from passerby.io.results import FileWriter, Format, Result, StreamWriter
from passerby.jobs import destinations
from passerby.jobs.inputs import Input, Kind
from passerby.jobs.ledger import Ledger, ledger_path
from passerby.jobs.summary import Summary
from passerby.jobs.work import Event, Finished, Job, Task

Workers = Callable[[Job, Sequence[Task]], Generator[list[Event], None, None]]


class Run:
    """Checks every destination when made, and does the work when `events` is iterated.

    Args:
        output: the result file, or None for standard output.
        protected: files besides the inputs that must not be overwritten, such as the model.
    """

    def __init__(
        self,
        job: Job,
        inputs: Sequence[Input],
        output: Path | None,
        format: Format,
        *,
        annotate: Path | None = None,
        protected: Iterable[str | Path] = (),
    ) -> None:
        self.job, self.output, self._format, self.annotate = job, output, format, annotate
        self._paths = destinations.result_paths(inputs, output, format)
        drawn = destinations.annotation_paths(inputs, annotate) if annotate else []
        files = [str(item.source) for item in inputs if item.kind is not Kind.STREAM]
        destinations.refuse_overwriting([*files, *protected], [*filter(None, set(self._paths)), *drawn])
        if annotate and destinations.is_annotation_folder(annotate):
            destinations.refuse_replacing_originals(annotate, drawn)
        self.tasks = [
            Task(index, item, drawn[index].absolute() if drawn else None) for index, item in enumerate(inputs)
        ]
        self._files = self.tasks[: len(files)]  # streams come last
        self.summary = Summary()
        self.written: list[Path] = []
        """The result files so far."""
        self._writers: dict[Path | None, StreamWriter] = {}
        self._inputs_left = Counter(self._paths)
        self._ended: set[int] = set()
        self._turn = -1  # the task whose results go straight out; later ones wait in the ledger

    def events(self, workers: Workers, *, fresh: bool = False) -> Generator[list[Event], None, None]:
        """Do the work, and report it in batches. However it ends, what was done is in the result files."""
        store = ledger_path(self.output) if self.output else None
        if store:
            store.parent.mkdir(parents=True, exist_ok=True)
        if self.annotate and destinations.is_annotation_folder(self.annotate):
            destinations.prepare_annotation_folder(self.annotate)
        try:
            with ExitStack() as stack:
                self._ledger = stack.enter_context(closing(Ledger(store, self.job.fingerprint())))
                stack.callback(self._close_writers)
                for camera in () if fresh else self.tasks[len(self._files) :]:
                    for path in filter(None, (self._paths[camera.index], camera.annotation)):
                        destinations.set_aside(path)
                self._ended = {task.index for task in self._files if self._ledger.reuse(task, fresh=fresh)}
                self.summary.reused = len(self._ended)
                reused: list[Event] = [(index, Finished()) for index in self._ended]
                wanted = [task for task in self.tasks if task.index not in self._ended]
                batches = stack.enter_context(closing(workers(self.job, wanted)))
                stack.callback(self._write_what_is_held)
                self._next_turn()
                yield reused
                for batch in batches:
                    for index, outcome in batch:
                        self._take(self.tasks[index], outcome)
                    self._ledger.save_now_and_then()
                    yield batch
        except sqlite3.Error as error:
            raise PasserbyError(f"{self.output or 'the temporary folder'}: {_explained(error)}") from error

    def _take(self, task: Task, outcome: Result | Finished) -> None:
        is_file = task.input.kind is not Kind.STREAM
        if isinstance(outcome, Result):
            if not is_file or task.index == self._turn:
                self._write(task, outcome)
            if is_file and (self.output or task.index != self._turn):
                self._ledger.add(task, outcome)
            return
        self._ended.add(task.index)
        if outcome.error:
            self.summary.failed += 1
        elif is_file:
            self._ledger.finish(task)
        if task.index == self._turn:
            self._next_turn()

    def _next_turn(self) -> None:
        """Move on to the first unfinished file, writing what the ledger holds on the way."""
        while self._turn < len(self._files):
            if self._turn >= 0:
                self._release(self._paths[self._turn])
            self._turn += 1
            if self._turn < len(self._files):
                task = self.tasks[self._turn]
                for result in self._ledger.results(task):
                    self._write(task, result)
                if task.index not in self._ended:
                    return

    def _write_what_is_held(self) -> None:
        """After an interruption, results that were waiting their turn."""
        with suppress(OSError, sqlite3.Error):  # the failure that stopped the run is the one to report
            while self._turn < len(self._files):
                self._next_turn()

    def _write(self, task: Task, result: Result) -> None:
        path = self._paths[task.index]
        # Opened late, so that a run in which nothing can be read leaves earlier results alone.
        if path not in self._writers:
            if path is None:
                self._writers[path] = StreamWriter(sys.stdout.buffer, self._format)
            else:
                self._writers[path] = FileWriter(path, self._format)
                self.written.append(path)
        self._writers[path].write(result)
        self.summary.add(result)

    def _release(self, path: Path | None) -> None:
        """Close a file after its last input, or an archive of videos would run out of file handles."""
        self._inputs_left[path] -= 1
        if not self._inputs_left[path] and path in self._writers:
            self._writers.pop(path).close()

    def _close_writers(self) -> None:
        while self._writers:
            self._writers.popitem()[1].close()


def _explained(error: sqlite3.Error) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_BUSY"):
        return "another run is writing to this file"
    if name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
        return "cannot write in this folder"
    if name.startswith("SQLITE_FULL"):
        return "No space left on device"
    return f"cannot keep the record of finished work ({error})"
