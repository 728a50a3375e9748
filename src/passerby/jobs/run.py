"""One run of a job: skip what is finished, share out the rest, and write results in the inputs' order."""

import sqlite3
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from passerby.errors import PasserbyError
from passerby.io.outputs import Output, check_outputs
from passerby.jobs import destinations
from passerby.jobs.inputs import Input, Kind
from passerby.jobs.ledger import Ledger, ledger_path
from passerby.jobs.notes import Movement
from passerby.jobs.sinks import Sink
from passerby.jobs.summary import Summary
from passerby.jobs.work import Event, Finding, Finished, Job, Task
from passerby.labels.results import Result

Workers = Callable[[Job, Sequence[Task]], Generator[list[Event], None, None]]


class Run:
    """Checks every destination when made, and does the work in `execute`.

    Args:
        sink: what makes files of the findings.
        protected: files besides the inputs that must not be overwritten, such as the model.
        overwrite: replace files that are not passerby's to replace.
    """

    def __init__(
        self,
        job: Job,
        inputs: Sequence[Input],
        sink: Sink,
        *,
        annotate: Path | None = None,
        protected: Iterable[str | Path] = (),
        overwrite: bool = False,
    ) -> None:
        self.job, self.sink, self.annotate = job, sink, annotate
        copies = (
            [
                Output(path, sources=[item.source], overwrite=overwrite)
                for path, item in zip(destinations.annotation_paths(inputs, annotate), inputs, strict=True)
            ]
            if annotate
            else []
        )
        files = [str(item.source) for item in inputs if item.kind is not Kind.STREAM]
        check_outputs([*sink.outputs, *copies], [*files, *protected])
        self.tasks = [
            Task(index, item, copies[index] if copies else None) for index, item in enumerate(inputs)
        ]
        self._files = self.tasks[: len(files)]  # streams come last
        self.summary = Summary()
        self.written = sink.written
        """The result files so far."""
        self._ended: dict[int, Finished] = {}
        self._turn = -1  # the task whose results go straight out; later ones wait in the ledger

    def execute(
        self, workers: Workers, observe: Callable[[list[Event]], object], *, fresh: bool = False
    ) -> None:
        """Do the work, and report it in batches. However it ends, what was done is in the result files."""
        store = ledger_path(self.sink.home) if self.sink.home else None
        if store:
            store.parent.mkdir(parents=True, exist_ok=True)
        try:
            with ExitStack() as stack:
                self._ledger = stack.enter_context(closing(Ledger(store, self.job.fingerprint())))
                stack.enter_context(closing(self.sink))
                for task in self._files:
                    if end := self._ledger.reuse(task, self.job.still_has, fresh=fresh):
                        self._ended[task.index] = end
                reused: list[Event] = list(self._ended.items())
                self.summary.reused = len(reused)
                wanted = [task for task in self.tasks if task.index not in self._ended]
                batches = stack.enter_context(closing(workers(self.job, wanted)))
                stack.callback(self._write_what_is_held)
                self._next_turn()
                observe(reused)
                for batch in batches:
                    for index, outcome in batch:
                        self._take(self.tasks[index], outcome)
                    self.sink.pulse()
                    self._ledger.save_now_and_then()
                    observe(batch)
        except sqlite3.Error as error:
            raise PasserbyError(f"{self.sink.home or 'the temporary folder'}: {_explained(error)}") from error

    def _take(self, task: Task, outcome: Finding | Finished) -> None:
        is_file = task.input.kind is not Kind.STREAM
        if not isinstance(outcome, Finished):
            if not is_file or task.index == self._turn:
                self._write(task, outcome)
            if is_file and (self.sink.home or task.index != self._turn):
                self._ledger.add(task, outcome)
            return
        self._ended[task.index] = outcome
        if outcome.error:
            self.summary.failed += 1
        elif is_file:
            self._ledger.finish(task, outcome)
        if not is_file:
            self.sink.finish(task, outcome)
        elif task.index == self._turn:
            self._next_turn()

    def _next_turn(self) -> None:
        """Move on to the first unfinished file, writing what the ledger holds on the way."""
        while self._turn < len(self._files):
            if self._turn >= 0:
                self.sink.finish(self.tasks[self._turn], self._ended.get(self._turn))
            self._turn += 1
            if self._turn < len(self._files):
                task = self.tasks[self._turn]
                for finding in self._ledger.findings(task):
                    self._write(task, finding)
                if task.index not in self._ended:
                    return

    def _write_what_is_held(self) -> None:
        """After an interruption, results that were waiting their turn."""
        with suppress(OSError, sqlite3.Error):  # the failure that stopped the run is the one to report
            while self._turn < len(self._files):
                self._next_turn()

    def _write(self, task: Task, finding: Finding) -> None:
        self.sink.write(task, finding)
        if isinstance(finding, Result):
            self.summary.add(finding)
        self.summary.moved |= isinstance(finding, Movement)


def _explained(error: sqlite3.Error) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_BUSY"):
        return "another run is writing to this file"
    if name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
        return "cannot write in this folder"
    if name.startswith("SQLITE_FULL"):
        return "No space left on device"
    return f"cannot keep the record of finished work ({error})"
