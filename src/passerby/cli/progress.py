"""Showing how far a run has come, and each bad input as it is met."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.progress import Progress

from passerby.cli.console import counted, print_error, print_warning, progress_bar
from passerby.errors import PasserbyError
from passerby.jobs.inputs import Input, Kind
from passerby.jobs.work import Event, Finished, Task
from passerby.labels.results import Result

_MOST_REPEATS = 5  # of one warning


@contextmanager
def displayed(tasks: list[Task], *, uses_stdout: bool) -> Iterator[Callable[[list[Event]], None]]:
    """Something to tell each batch of a run's events to."""
    bar = progress_bar()
    bar.disable |= uses_stdout and sys.stdout.isatty()  # it would overwrite the results
    with bar:
        display = _Display(tasks, bar)
        yield display.show
    for warning, count in display.warned.items():
        if count > _MOST_REPEATS:
            print_warning(f"{counted(count - _MOST_REPEATS, 'more file')}: {warning}")


class _Display:
    def __init__(self, tasks: list[Task], bar: Progress) -> None:
        self._tasks, self._bar = tasks, bar
        self._endless = any(task.input.kind is Kind.STREAM for task in tasks)
        self._line = bar.add_task("Starting", total=None if self._endless else len(tasks))
        self._lengths: dict[int, int | None] = {}
        self._shares: dict[int, float] = {}  # how much of each video in hand is done
        self._finished = self._frames = 0
        self.warned: Counter[str] = Counter()

    def show(self, batch: list[Event]) -> None:
        for index, outcome in batch:
            if isinstance(outcome, Finished):
                self._end(index, outcome)
            elif isinstance(outcome, Result) and outcome.time is not None and not self._bar.disable:
                self._advance(index, int(outcome.image_id))
        many = len(self._tasks) > 1 and not self._endless
        parts = [f"{self._finished:,} of {len(self._tasks):,} files"] * many
        parts += [counted(self._frames, "frame")] * bool(self._frames)
        done = self._finished + sum(self._shares.values())
        self._bar.update(self._line, completed=done, description=", ".join(parts))

    def _end(self, index: int, end: Finished) -> None:
        self._finished += 1
        self._shares.pop(index, None)
        for warning in end.warnings:
            self.warned[warning] += 1
            if self.warned[warning] <= _MOST_REPEATS:
                print_warning(f"{self._tasks[index].input.name}: {warning}")
        if end.error:
            print_error(end.error)

    def _advance(self, index: int, frame: int) -> None:
        self._frames += 1
        if index not in self._lengths:
            self._lengths[index] = _length(self._tasks[index].input)
        if length := self._lengths[index]:
            self._shares[index] = min(frame / length, 1)


def _length(item: Input) -> int | None:
    from passerby.io.video import count_frames

    if item.kind is Kind.VIDEO and Path(str(item.source)).is_file():  # a pipe cannot be opened twice
        with suppress(PasserbyError):
            return count_frames(item.source)
    return None
